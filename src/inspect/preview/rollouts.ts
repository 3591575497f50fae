import { messageOf } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf, versionOf, type ObjectName } from '../../api/object.js';
import type { Policy } from '../../api/policy.js';
import { POLICY_ROLLOUTS } from '../../api/resources.js';
import { parseRollout, type Rollout } from '../../api/rollout.js';
import { hasStatus } from '../../kube/errors.js';
import { placementNamesOf, stagingOf, type Staging } from '../../rollout/staging.js';
import { placementOf, type HubView } from '../source/hub-view.js';
import { decisionsOf, rolloutFor, setsWith } from '../source/indexes.js';

/** Those of all namespaces, with the files. A hub without the CRD has none. `undefined` where RBAC refuses. */
export async function readRollouts({
  source,
  files,
}: Pick<HubView, 'source' | 'files'>): Promise<{ rollouts: Rollout[] | undefined; notes: string[] }> {
  const { plural } = POLICY_ROLLOUTS;
  let found: readonly JsonObject[];
  try {
    found = await source.find(POLICY_ROLLOUTS, {});
  } catch (error) {
    if (hasStatus(error, 403))
      return { rollouts: undefined, notes: [`you may not list ${plural}, so waves and holds are not shown`] };
    if (!hasStatus(error, 404)) throw error;
    const unserved = `the hub does not serve ${plural}, so those in the files would hold nothing back`;
    return { rollouts: [], notes: files.has(POLICY_ROLLOUTS) ? [unserved] : [] };
  }
  const parse = (object: JsonObject): Rollout => {
    const rollout = parseRollout(object);
    // The hub would refuse it.
    if (rollout.errorMessage !== undefined && files.has(POLICY_ROLLOUTS, rollout))
      throw new Error(rollout.errorMessage);
    return rollout;
  };
  // The oldest rollout governs, and one that is only in the files would be the newest.
  const now = new Date().toISOString();
  const unreadable: string[] = [];
  const rollouts = found
    .flatMap((object) => {
      const name = versionOf(object);
      if (files.has(POLICY_ROLLOUTS, name)) return files.parse(POLICY_ROLLOUTS, object, parse);
      try {
        return parseRollout(object);
      } catch (error) {
        unreadable.push(
          `the rollout ${keyOf(name)} cannot be read, so its holds are not shown: ${messageOf(error)}`,
        );
        return [];
      }
    })
    .map((rollout) => ({ ...rollout, createdAt: rollout.createdAt || now }));
  const notes = rollouts.flatMap(({ errorMessage, ...name }) =>
    errorMessage === undefined
      ? []
      : `the rollout ${keyOf(name)} is invalid, so it holds everything: ${errorMessage}`,
  );
  return { rollouts, notes: [...unreadable, ...notes] };
}

/** A rollout also speaks for a root that has been deleted. */
export function rolloutIn(
  { sets }: HubView,
  rollouts: readonly Rollout[],
  root: ObjectName,
): Rollout | undefined {
  return rolloutFor(rollouts, setsWith(sets, root), root);
}

export function stagingIn(view: HubView, rollouts: readonly Rollout[], root: Policy): Staging | undefined {
  const rollout = rolloutIn(view, rollouts, root);
  if (!rollout) return undefined;
  const placements = placementNamesOf(placementOf(view, root).entries);
  return stagingOf(rollout, decisionsOf(view.decisions, root.namespace, placements), placements);
}
