import { stringAt } from '../../api/json.js';
import { keyOf, type ObjectName } from '../../api/object.js';
import type { PlacementDecision } from '../../api/placement.js';
import type { PolicySet } from '../../api/policy-set.js';
import type { RolloutRequirement } from '../../api/rollout-requirement.js';
import type { Rollout } from '../../api/rollout.js';
import type { CachedNamespace } from '../../hub/cached-namespace.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { CachedRoot } from '../../hub/cached-policy.js';
import { holdReasons, type Gates } from '../../replicated-policy/decide/hold.js';
import { stagingOf } from '../../rollout/staging.js';
import type { Store } from '../../runtime/cache/store.js';
import type { RolloutBadge } from './wire.js';

/** The part of the `HubCache` that tells of waves and holds. */
export interface RolloutSource {
  readonly rollouts: { readonly store: Store<Rollout, 'namespace'> };
  readonly sets: { readonly store: Store<PolicySet, 'member'> };
  readonly decisions: { readonly store: Store<PlacementDecision, 'placement'> };
  readonly clusters: { readonly store: Store<CachedObject> };
  readonly namespaces: { readonly store: Store<CachedNamespace> };
  requirementOf(root: ObjectName): RolloutRequirement | undefined;
}

/** It has no counts or names of clusters, which the viewer may have no right to see. */
export function badgeOf({ status }: Rollout): RolloutBadge | undefined {
  const { phase, currentWave, removals, failures } = status;
  const removalsHeld = removals?.held === true;
  const wave = phase === 'Complete' ? undefined : currentWave;
  const keepsLastGood = failures?.some(({ reason }) => reason === 'TemplateError');
  return phase && { phase, wave, removalsHeld, ...(keepsLastGood && { keepsLastGood }) };
}

/** Tells whether a gate accounts for a placed cluster having no replica. */
export function withholding(
  { decisions, clusters }: RolloutSource,
  { namespace, status }: CachedRoot,
  gates: Gates,
): (cluster: string) => boolean {
  const names = [...new Set(status?.placement?.flatMap((entry) => stringAt(entry, 'placement') ?? []))];
  const pages = names.flatMap((name) => decisions.store.by('placement', keyOf({ namespace, name })));
  const staging = gates.rollout && stagingOf(gates.rollout, pages, names);
  return (cluster) => {
    const wave = staging?.waveOf(cluster, clusters.store.get(cluster)?.object);
    return holdReasons({ ...gates, change: { kind: 'write', wave } }).length > 0;
  };
}
