import { versionOf, type ObjectName } from '../api/object.js';
import {
  parseBinding,
  parseDecided,
  parseDecision,
  type Decided,
  type PlacementBinding,
  type PlacementDecision,
  type PlacementRef,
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

export function inputsOf(snapshot: PlacementSnapshot): PlacementInputs {
  const { bindings, sets, placements, rules } = snapshot;
  const selectionOf = ({ kind, name }: PlacementRef): Set<string> | undefined => {
    if (kind === 'PlacementRule') {
      const rule = rules.find((candidate) => candidate.name === name);
      return rule && new Set(rule.clusters);
    }
    const exists = placements.some((placement) => placement.name === name);
    return exists ? new Set(pagesOf(snapshot, name).flatMap((page) => page.clusters)) : undefined;
  };
  return { bindings, setNamed: (name) => sets.find((set) => set.name === name), selectionOf };
}
