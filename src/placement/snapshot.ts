import { oncePer } from '../api/memo.js';
import { versionOf, type ObjectName } from '../api/object.js';
import {
  parseBinding,
  parseDecided,
  parseDecision,
  type Decided,
  type PlacementBinding,
  type PlacementDecision,
} from '../api/placement.js';
import { parsePolicySet, type PolicySet } from '../api/policy-set.js';
import {
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  PLACEMENTS,
  POLICY_SETS,
} from '../api/resources.js';
import type { KubeClient } from '../kube/client.js';
import { unlessNotFound } from '../kube/errors.js';
import type { PlacementInputs } from './resolve.js';

/** One namespace's placement objects, as plain lists. */
export interface PlacementSnapshot {
  readonly bindings: readonly PlacementBinding[];
  readonly sets: readonly PolicySet[];
  readonly placements: readonly ObjectName[];
  readonly decisions: readonly PlacementDecision[];
  readonly rules: readonly Decided[];
}

/** Asks the server and no cache. It rejects unless every part could be read. */
export async function readSnapshot(
  client: KubeClient,
  namespace: string,
  signal?: AbortSignal,
): Promise<PlacementSnapshot> {
  const options = { namespace, signal };
  const [bindings, sets, placements, decisions, rules = []] = await Promise.all([
    client.list(PLACEMENT_BINDINGS, options),
    client.list(POLICY_SETS, options),
    client.list(PLACEMENTS, { ...options, metadataOnly: true }),
    client.list(PLACEMENT_DECISIONS, options),
    unlessNotFound(client.list(PLACEMENT_RULES, options)),
  ]);
  return {
    bindings: bindings.map(parseBinding),
    sets: sets.map(parsePolicySet),
    placements: placements.map(versionOf),
    decisions: decisions.map(parseDecision),
    rules: rules.map(parseDecided),
  };
}

export function pagesOf({ decisions }: PlacementSnapshot, placement: string): PlacementDecision[] {
  return decisions.filter((decision) => decision.placement === placement);
}

const indexOf = oncePer(({ sets, placements, decisions, rules }: PlacementSnapshot) => {
  const pages = new Map(placements.map(({ name }) => [name, new Array<Decided>()]));
  for (const page of decisions) pages.get(page.placement ?? '')?.push(page);
  return {
    sets: new Map(sets.map((set) => [set.name, set])),
    Placement: pages,
    PlacementRule: new Map(rules.map((rule) => [rule.name, [rule]])),
  };
});

const clustersOf = oncePer((pages: readonly Decided[]) => new Set(pages.flatMap((page) => page.clusters)));

export function inputsOf(snapshot: PlacementSnapshot): PlacementInputs {
  return {
    bindings: snapshot.bindings,
    setNamed: (name) => indexOf(snapshot).sets.get(name),
    selectionOf({ kind, name }) {
      const pages = indexOf(snapshot)[kind].get(name);
      return pages && clustersOf(pages);
    },
  };
}
