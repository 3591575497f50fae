import { encodeJson } from '../../api/json-codec.js';
import { oncePer } from '../../api/memo.js';
import type { PolicySpec } from '../../api/policy.js';
import type { RevisionChange } from '../../api/rollout-history.js';
import { COMPUTED } from '../../encryption/redaction/computed-names.js';
import type { WantedReplica } from '../../replicated-policy/gate-contract.js';
import type { ChangedSource } from '../../templates/resolvers/changed-source.js';

const MAX_NAME_LENGTH = 253;

/**
 * The runs of characters that a name can have, with each `%s` or `%v` in them. A name must be a whole run, since
 * a short secret is part of almost any text.
 */
const wordsOf = oncePer(
  (spec: PolicySpec): ReadonlySet<string> => new Set(encodeJson(spec).match(/(?:[\w.:-]|%[sv])+/g)),
);

/** A status is widely readable, so a sensitive name is given only where the policy itself spells it out. */
export function sourceChangeOf(
  { kind, namespace, name, isSensitive }: ChangedSource,
  { cluster, content: { root } }: Pick<WantedReplica, 'cluster' | 'content'>,
): RevisionChange {
  const isPublic = (text: string): boolean =>
    text === cluster ||
    text === root.namespace ||
    [cluster, '%s', '%v'].some((spelling) => wordsOf(root.spec).has(text.replaceAll(cluster, spelling)));
  const shown = (text: string): string =>
    !isSensitive || isPublic(text) ? Array.from(text).slice(0, MAX_NAME_LENGTH).join('') : COMPUTED;
  return { type: 'Source', kind, namespace: namespace ? shown(namespace) : undefined, name: shown(name) };
}
