import type { JsonObject } from '../api/json.js';
import { parseDecision } from '../api/placement.js';
import { parsePolicySet } from '../api/policy-set.js';
import { PLACEMENT_DECISIONS, POLICY_ROLLOUTS, POLICY_SETS, type Resource } from '../api/resources.js';
import { parseRollout, type Rollout } from '../api/rollout.js';
import type { KubeClient } from '../kube/client.js';
import { unlessNotFound } from '../kube/errors.js';
import { unlessForbidden } from '../preview/hub-access.js';
import { decisionsOf, rolloutFor, rolloutsListing, setsWith } from '../preview/indexes.js';
import { placementNamesOf, stagingOf } from '../preview/staging.js';
import type { PolicyFacts } from './facts.js';
import { parseAll } from './unreadable.js';

export interface Rollouts {
  /** `undefined` where the caller may not list them. */
  readonly all: readonly Rollout[] | undefined;
  readonly stagingOf: (policy: PolicyFacts) => PolicyFacts['staging'];
}

interface Lister {
  readonly client: Pick<KubeClient, 'list'>;
  readonly signal: AbortSignal;
}

function listIn<T>(
  { client, signal }: Lister,
  namespace: string | undefined,
  resource: Resource,
  parse: (object: JsonObject) => T,
): Promise<T[] | undefined> {
  return unlessForbidden(
    unlessNotFound(client.list(resource, { namespace, signal })).then((found = []) =>
      parseAll(resource, found, parse),
    ),
  );
}

/** Of one namespace, or of all. A hub without the CRD has none. `undefined` where the caller may not list them. */
export function listRollouts(reader: Lister, namespace: string | undefined): Promise<Rollout[] | undefined> {
  return listIn(reader, namespace, POLICY_ROLLOUTS, parseRollout);
}

/** One namespace's. With none, nothing more is read. */
export async function readRollouts(reader: Lister, namespace: string): Promise<Rollouts> {
  const all = await listRollouts(reader, namespace);
  if (!all) return { all, stagingOf: () => 'forbidden' };
  if (all.length === 0) return { all, stagingOf: () => undefined };
  const [sets, decisions = []] = await Promise.all([
    listIn(reader, namespace, POLICY_SETS, parsePolicySet),
    listIn(reader, namespace, PLACEMENT_DECISIONS, parseDecision),
  ]);
  return {
    all,
    stagingOf({ root, routing }) {
      const rollout =
        rolloutFor(all, sets ? setsWith(sets, root) : [], root) ??
        (sets ? undefined : rolloutsListing(all, root)[0]);
      const placements = routing === 'forbidden' ? [] : placementNamesOf(routing.placement.entries);
      return rollout && stagingOf(rollout, decisionsOf(decisions, namespace, placements), placements);
    },
  };
}
