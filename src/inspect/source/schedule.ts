import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { CLUSTER_SETS, SCORES, SET_BINDINGS } from '../../api/cluster-resources.js';
import { parseClusterSet, parseSetBinding, type SetBinding } from '../../api/cluster-set.js';
import { conditionsOf } from '../../api/conditions.js';
import { indexBy, type Index } from '../../api/index-by.js';
import { jsonEqual, type JsonObject } from '../../api/json.js';
import { matchesLabels } from '../../api/label-selector.js';
import { parseCluster, parseScore, type Score } from '../../api/managed-cluster.js';
import { keyOf, parseWith, versionOf } from '../../api/object.js';
import { parsePlacement, readsDetails, usesCel, type Placement } from '../../api/placement-spec.js';
import { parseDecided, type Decided, type PlacementDecision } from '../../api/placement.js';
import { MANAGED_CLUSTERS, PLACEMENT_RULES, PLACEMENTS, type Resource } from '../../api/resources.js';
import { selectorFrom, selectorSpecSchema } from '../../api/selector-spec.js';
import { decide } from '../../placement/scheduler/decide.js';
import { loadCel } from '../../placement/scheduler/predicates.js';
import { hasDecisions, type Files } from './files.js';
import type { ObjectSource } from './object-source.js';

export interface Scheduling {
  readonly files: Files;
  /** Without the files. */
  readonly hub: ObjectSource | undefined;
  /** With the files. */
  readonly list: <T>(resource: Resource, parse: (object: JsonObject) => T) => Promise<T[]>;
  readonly clusters: () => readonly JsonObject[];
  readonly note: (text: string) => void;
}

const ruleSchema = z.object({
  clusters: z.array(z.object({ name: z.string() })).nullish(),
  clusterSelector: selectorSpecSchema.nullish(),
  clusterReplicas: z.number().nullish(),
});

/** Whether the files leave a Placement without decisions, or with ones that no longer hold. */
async function isDue(placement: Placement, decided: boolean, { files, hub }: Scheduling): Promise<boolean> {
  const { namespace, name } = placement;
  if (placement.skipped) return false;
  if (!hub) return !decided;
  if (files.has(PLACEMENTS, placement)) {
    const [before] = await hub.find(PLACEMENTS, { namespace, name });
    if (!decided || !before || !isDeepStrictEqual(parsePlacement(before).spec, placement.spec)) return true;
  }
  const hasScheduler = conditionsOf({ status: placement.status }).length > 0;
  return (
    hasScheduler &&
    (files.has(MANAGED_CLUSTERS) || files.has(CLUSTER_SETS) || files.has(SET_BINDINGS, { namespace }))
  );
}

/** The decisions once a scheduler has seen the files. */
export async function scheduled(
  placements: readonly Placement[],
  present: readonly PlacementDecision[],
  scheduling: Scheduling,
): Promise<readonly PlacementDecision[]> {
  const { files, hub, list, note } = scheduling;
  const pages = new Map<string, readonly PlacementDecision[]>();
  const ownerOf = ({ namespace, placement = '' }: PlacementDecision): string =>
    keyOf({ namespace, name: placement });
  const presentOf = indexBy(present, ownerOf);
  for (const owner of present.map(ownerOf)) pages.set(owner, presentOf(owner));
  let inputs;
  let bindingsIn: Index<SetBinding> | undefined;
  let scores: Score[] | undefined;
  for (const placement of placements) {
    const { namespace, name, spec } = placement;
    const own = presentOf(keyOf(placement));
    if (!(await isDue(placement, own.length > 0, scheduling))) continue;
    inputs ??= {
      clusters: scheduling.clusters().map((object) => files.parse(MANAGED_CLUSTERS, object, parseCluster)),
      sets: await list(CLUSTER_SETS, parseClusterSet),
      bindings: await list(SET_BINDINGS, parseSetBinding),
    };
    bindingsIn ??= indexBy(inputs.bindings, (binding) => binding.namespace);
    const assumesAll = !hub && inputs.sets.length === 0 && inputs.bindings.length === 0;
    if (assumesAll) note('the files have no cluster sets or set bindings, so every cluster is a candidate');
    const everywhere = { metadata: { namespace, name: 'global' }, spec: { clusterSet: 'global' } };
    const decision = decide({
      ...inputs,
      placement:
        assumesAll && !('errorMessage' in spec)
          ? { ...placement, spec: { ...spec, clusterSets: [] } }
          : placement,
      bindings: assumesAll ? [parseSetBinding(everywhere)] : bindingsIn(namespace),
      scores: readsDetails(placement) ? (scores ??= await list(SCORES, parseScore)) : [],
      // Only a choice among the clusters looks at what other Placements have chosen.
      decisions:
        'errorMessage' in spec || spec.numberOfClusters === undefined ? own : [...pages.values()].flat(),
      now: Date.now(),
      cel: usesCel(placement) ? await loadCel() : undefined,
    });
    if (decision.kind === 'misconfigured') {
      note(
        `the Placement ${keyOf(placement)} is misconfigured, and keeps its decisions: ${decision.message}`,
      );
      continue;
    }
    // Files that describe no cluster satisfy no Placement, which the commands say once.
    if (decision.satisfied.status !== 'True' && (hub || inputs.clusters.length > 0))
      note(`the Placement ${keyOf(placement)} is not satisfied: ${decision.satisfied.message}`);
    const version = { namespace, uid: '', resourceVersion: '', placement: name };
    pages.set(
      keyOf(placement),
      decision.pages.map((page) => ({ ...version, ...page })),
    );
  }
  return [...pages.values()].flat();
}

/** A rule's status. Where the files leave it with none that holds, the clusters that its spec selects. */
export async function decidedRule(rule: JsonObject, scheduling: Scheduling): Promise<Decided> {
  const { files, hub, note } = scheduling;
  const version = versionOf(rule);
  const decided = files.parse(PLACEMENT_RULES, rule, parseDecided);
  if (!files.has(PLACEMENT_RULES, version)) return decided;
  const holds = hub
    ? jsonEqual((await hub.find(PLACEMENT_RULES, version))[0]?.spec, rule.spec)
    : hasDecisions(rule);
  if (holds) return decided;

  note(`the PlacementRule ${keyOf(version)} is decided by its cluster names and selector alone`);
  return files.parse(PLACEMENT_RULES, rule, () => {
    const spec = parseWith(ruleSchema, rule.spec ?? {}, 'spec');
    const selector = selectorFrom(spec.clusterSelector ?? {});
    const named = new Set(spec.clusters?.map(({ name }) => name));
    const clusters = scheduling
      .clusters()
      .map(parseCluster)
      .filter(({ name, labels }) => (named.size > 0 ? named.has(name) : matchesLabels(selector, labels)))
      .map(({ name }) => name);
    return { ...version, clusters: clusters.sort().slice(0, spec.clusterReplicas ?? undefined) };
  });
}
