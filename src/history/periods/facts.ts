import type { JsonObject } from '../../api/json.js';
import { oncePer } from '../../api/memo.js';
import type { ObjectName } from '../../api/object.js';
import type { PolicyOverride } from '../../api/override.js';
import { redactStart, typedSecretsOf } from '../../encryption/redaction/redact.js';
import { classificationOf } from '../../hub/history-ids.js';
import { clustersPickedBy } from '../../placement/overrides/apply-to-targets.js';
import type { Plan, RootContent } from '../../placement/plan.js';

/** What has periods. The parts that do not apply to its kind are empty. */
export type Subject = Readonly<{
  kind: 'Override' | 'Classification' | 'NoReport' | 'Unreachable';
  policyNamespace: string;
  policy: string;
  /** Of the override, or else of the cluster. */
  name: string;
}>;

/** What holds of a subject. Each of the clusters has a period of its own, which a change of the details ends. */
export interface Fact {
  readonly details: JsonObject;
  readonly clusters: readonly string[];
}

/** From this time, in milliseconds since the Unix epoch, only this fact holds of the subject. */
export interface ObservedFact {
  readonly subject: Subject;
  readonly fact: Fact | undefined;
  readonly at: number;
}

const NO_ROOT: ObjectName = { namespace: '', name: '' };
const NO_DETAILS = {};
const LONGEST_REASON = 2000;

const secretsOf = oncePer(({ root }: RootContent) => typedSecretsOf(root.spec));

export function subjectOf(kind: Subject['kind'], root: ObjectName = NO_ROOT, name = ''): Subject {
  return { kind, policyNamespace: root.namespace, policy: root.name, name };
}

export function rootOf({ policyNamespace, policy }: Subject): ObjectName | undefined {
  return policy === '' ? undefined : { namespace: policyNamespace, name: policy };
}

export function subjectKey({ kind, policyNamespace, policy, name }: Subject): string {
  return `${kind}/${policyNamespace}/${policy}/${name}`;
}

export function clusterFact(cluster: string): Fact {
  return { details: NO_DETAILS, clusters: [cluster] };
}

export function classificationFact({ content }: Plan): Fact {
  return { details: classificationOf(content.root.annotations), clusters: [''] };
}

/** The overrides that bear on some cluster of the plan, by name. */
export function overridesOf(plan: Plan | undefined): Map<string, PolicyOverride> {
  const lists = new Set(plan?.placement.overrides?.values());
  const overrides = new Map<string, PolicyOverride>();
  for (const list of lists) for (const override of list) overrides.set(override.name, override);
  return overrides;
}

/** The patches are left out, since they may hold secret values. One that is not valid overrides nothing. */
export function overrideFact(
  { content, placement }: Plan,
  { name, patching, reason, expiresAt }: PolicyOverride,
): Fact | undefined {
  if (patching?.fault !== undefined) return undefined;
  // An exemption also bears on a cluster whose labels are not known, which it does not exempt.
  const clusters = clustersPickedBy(placement, name).filter(
    (cluster) => placement.targets.has(cluster) === (patching !== undefined),
  );
  const expiry = expiresAt === undefined ? null : new Date(expiresAt).toISOString();
  const details = {
    effect: patching ? 'Patch' : 'Exempt',
    reason: redactStart(reason, secretsOf(content), LONGEST_REASON),
    expiresAt: expiry,
  };
  return clusters.length > 0 ? { details, clusters } : undefined;
}
