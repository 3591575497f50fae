// Gives the leftovers that go in a receipt.
import { LRUCache } from 'lru-cache';
import { withEnforcement } from '../../api/enforcement.js';
import { countOfLeftovers, mergeLeftovers, type Leftovers } from '../../api/leftovers.js';
import type { Policy } from '../../api/policy.js';
import type { Rollout } from '../../api/rollout.js';
import { digestOf, digestOfSpec } from '../../hub/cached-policy.js';
import { isUnproven, isWithinRollback, type Receipt } from '../../hub/rollout-receipt.js';
import { ivOf, reencrypted, type Keys } from '../content.js';
import type { Delivered } from '../decide/report-marks.js';
import { compareForLeftovers } from './compare.js';
import { withoutRestored } from './settle.js';

const MAX_BYTES = 1000;

/** Most clusters of a revision go from the same content to the same content. */
const remembered = new LRUCache<string, Leftovers>({ max: 256 });

function remembering(inputs: string, work: () => Leftovers): Leftovers {
  const leftovers = remembered.get(inputs) ?? mergeLeftovers([work()], MAX_BYTES);
  remembered.set(inputs, leftovers);
  return leftovers;
}

interface Delivery {
  readonly wanted: Policy;
  readonly live: Delivered | undefined;
  readonly keys: Keys;
  readonly exposedSecrets?: readonly string[];
}

/** It includes those of the revisions that the replica has had since one last completed. */
export function leftoversOfDelivery(
  { wanted, live, keys, exposedSecrets = [] }: Delivery,
  rollout: Rollout,
): Leftovers | undefined {
  const after = withEnforcement(wanted).spec;
  const before = live && withEnforcement(reencrypted(live.replica, keys, keys[0], ivOf(wanted))).spec;
  const added = remembering(digestOf([digestOfSpec(before), digestOfSpec(after), exposedSecrets]), () =>
    compareForLeftovers(before, after, exposedSecrets),
  );
  const receipt = live?.receipt;
  const all =
    receipt?.leftovers && isUnproven(receipt, rollout)
      ? mergeLeftovers([receipt.leftovers, added], MAX_BYTES)
      : added;
  return countOfLeftovers(all) > 0 ? all : undefined;
}

/** `wanted` is the earlier content. An empty list says that the revision's leftovers turned out to be none. */
export function leftoversOfRestore(
  wanted: Policy,
  receipt: Receipt | undefined,
  rollout: Rollout,
): Leftovers | undefined {
  const carried = isWithinRollback(receipt, rollout) ? receipt?.leftovers : undefined;
  if (!carried) return undefined;
  const { spec } = withEnforcement(wanted);
  return remembering(digestOf([carried, digestOfSpec(spec)]), () => withoutRestored(carried, spec));
}
