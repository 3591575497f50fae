import { dependencySetKeys } from '../../api/dependencies.js';
import { oncePer } from '../../api/memo.js';
import { keyOf, type StringMap } from '../../api/object.js';
import { hasExpired, type Patching } from '../../api/override-spec.js';
import { referenceKey, type PlacementRef } from '../../api/placement.js';
import type { CachedRoot } from '../../hub/cached-policy.js';
import { partDigestsOf, partsDiffer, type PartDigests } from '../../hub/part-digests.js';
import { resolvePlacement } from '../../placement/resolve.js';
import type { ClusterTarget, ResolvedTargets } from '../../placement/targets.js';
import { unrenderedSpecFor } from '../../replicated-policy/render/build.js';
import { outlineOf } from '../../replicated-policy/render/compiled-policy.js';
import { placementNamesOf } from '../../rollout/staging.js';
import { groupsByCluster } from '../../rollout/wave-membership.js';
import type { MatrixSource } from './source.js';

/** How a replica compares with what its cluster should have. It is `unknown` where only a render could tell. */
export type Content = 'current' | 'behind' | 'unknown';

/** Where one root should be and what it should say there, as far as the caches tell without a render. */
export interface Intent {
  readonly placement: ResolvedTargets;
  /** The names of each cluster's decision groups. */
  readonly groups: ReadonlyMap<string, ReadonlySet<string>>;
  /** When the next of the root's overrides expires. */
  readonly validUntil: number;
  contentOf(target: ClusterTarget, delivered: PartDigests | undefined): Content;
}

const UNPATCHED: readonly Patching[] = [];

function selectionOf(source: MatrixSource, namespace: string, ref: PlacementRef): Set<string> | undefined {
  const key = keyOf({ namespace, name: ref.name });
  if (ref.kind === 'PlacementRule') {
    const rule = source.rules.store.get(key);
    return rule && new Set(rule.clusters);
  }
  if (!source.placements.store.has(key)) return undefined;
  return new Set(source.decisions.store.by('placement', key).flatMap(({ clusters }) => clusters));
}

function comparerOf({ sets }: MatrixSource, root: CachedRoot): Intent['contentOf'] {
  const members = dependencySetKeys(root).map((key) => [key, sets.store.get(key)?.members] as const);
  const { spec, templated } = outlineOf(root, Object.fromEntries(members));
  // Clusters that the same overrides pick share one list of patches, so each variant is hashed once.
  const variants = oncePer<readonly Patching[], Map<string | undefined, PartDigests>>(() => new Map());
  return (target, delivered) => {
    if (delivered === undefined) return 'unknown';
    const byAction = variants(target.patchings ?? UNPATCHED);
    const wanted = byAction.get(target.remediationAction) ?? partDigestsOf(unrenderedSpecFor(spec, target));
    byAction.set(target.remediationAction, wanted);
    if (partsDiffer(wanted, delivered, templated)) return 'behind';
    return templated.size > 0 ? 'unknown' : 'current';
  };
}

export function intentOf(
  source: MatrixSource,
  root: CachedRoot,
  labelsOf: (cluster: string) => StringMap | undefined,
  now: number,
): Intent {
  const { namespace, name, spec } = root;
  const overrides = source.overrides.store.by('root', keyOf(root));
  const setNames = source.sets.store.by('member', keyOf(root)).map((set) => set.name);
  const subjects = [
    referenceKey(namespace, { kind: 'Policy', name }),
    ...setNames.map((setName) => referenceKey(namespace, { kind: 'PolicySet', name: setName })),
  ];
  const placement = resolvePlacement(
    { name, disabled: spec.disabled },
    {
      bindings: [...new Set(subjects.flatMap((subject) => source.bindings.store.by('subject', subject)))],
      setNames,
      setNamed: (setName) => source.sets.store.get(keyOf({ namespace, name: setName })),
      selectionOf: (ref) => selectionOf(source, namespace, ref),
      overriding: { overrides, labelsOf, now },
    },
  );
  const placements = placementNamesOf(placement.entries);
  const pages = placements.flatMap((one) =>
    source.decisions.store.by('placement', keyOf({ namespace, name: one })),
  );
  return {
    placement,
    groups: groupsByCluster(pages, placements),
    validUntil: overrides
      .filter((override) => !hasExpired(override, now))
      .reduce((soonest, { expiresAt = Infinity }) => Math.min(soonest, expiresAt), Infinity),
    contentOf: comparerOf(source, root),
  };
}
