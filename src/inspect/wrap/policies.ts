import { UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { POLICIES } from '../../api/resources.js';
import { validatePolicy } from '../../api/validate.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import type { Entry } from './entries.js';
import { ownMetadata, type WrapOptions } from './options.js';
import { comesFirst } from './prepare.js';
import { PART_BYTES } from './sizes.js';
import { fits, split } from './split.js';

/** The entries of one policy. They agree on whether they prune, read hub Secrets and travel as text. */
export interface Group {
  readonly name: string;
  readonly entries: readonly Entry[];
}

function partsOf({ name, entries }: Group): Group[] {
  return split(entries, PART_BYTES).map(({ number, items }) => ({
    name: number === 0n ? name : `${name}.${number}`,
    entries: items,
  }));
}

function groupsUnder(name: string, entries: readonly Entry[]): Group[] {
  const plain = entries.filter(({ hubSecrets, raw }) => hubSecrets.length === 0 && raw === undefined);
  const texts = { name: `${name}.raw`, entries: entries.filter(({ raw }) => raw !== undefined) };
  const secrets = {
    name: `${name}.secrets`,
    entries: entries.filter(({ hubSecrets }) => hubSecrets.length > 0),
  };
  if (fits(plain, PART_BYTES)) return [{ name, entries: plain }, secrets, texts];
  return [
    { name: `${name}.setup`, entries: plain.filter(comesFirst) },
    secrets,
    { name, entries: plain.filter((entry) => !comesFirst(entry)) },
    texts,
  ];
}

/**
 * Shares the entries out among policies. Those with Namespaces and CRDs come first. A wrap's name has no dot, so no
 * policy of one wrap can have the name of another's.
 */
export function groupsOf(entries: readonly Entry[], { name, prune }: WrapOptions): Group[] {
  const usual = entries.filter(({ prunes }) => prunes === prune);
  const kept = entries.filter(({ prunes }) => prunes !== prune);
  const groups = [...groupsUnder(name, usual), ...groupsUnder(`${name}.kept`, kept)].flatMap(partsOf);
  const rank = (group: Group): number => (group.entries.some(comesFirst) ? 0 : 1);
  return groups.sort((left, right) => rank(left) - rank(right));
}

/**
 * The policies have no dependencies on each other. With one, a member would not report on the later objects under
 * `inform`, and a drifted Namespace could have its contents pruned. A member tries again until an object can be made.
 */
export function policyOf({ name, entries }: Group, options: WrapOptions): JsonObject {
  const { namespace } = options;
  const readsSecrets = entries.some(({ hubSecrets }) => hubSecrets.length > 0);
  // The hub heeds the Policy's annotation, and a member the ConfigurationPolicy's.
  const annotations = readsSecrets ? undefined : { [ANNOTATIONS.disableTemplates]: 'true' };
  // Open Cluster Management's agent reads the raw form only with templates on, so that text has its marks escaped.
  const raw = entries.map((entry) => entry.raw ?? '').join('');
  const objectDefinition = {
    apiVersion: POLICIES.apiVersion,
    kind: 'ConfigurationPolicy',
    // On a member, the templates of all hub namespaces share one set of names.
    metadata: { name: `${namespace}.${name}`, annotations: raw ? undefined : annotations },
    spec: {
      pruneObjectBehavior: entries.every(({ prunes }) => prunes) ? 'DeleteIfCreated' : 'None',
      ...(raw
        ? { 'object-templates-raw': raw }
        : { 'object-templates': entries.map(({ template }) => template) }),
    },
  };
  const policy = {
    apiVersion: POLICIES.apiVersion,
    kind: POLICIES.kind,
    metadata: { ...ownMetadata(name, options), annotations },
    spec: {
      disabled: false,
      remediationAction: options.enforce ? 'enforce' : 'inform',
      'policy-templates': [{ objectDefinition }],
    },
  };
  const denial = validatePolicy({ object: policy });
  if (denial === undefined) return policy;
  throw new UserError(
    `The policy ${namespace}/${name} would be refused: ${denial}, and here it is ${namespace.length + name.length}. Choose a shorter name.`,
  );
}
