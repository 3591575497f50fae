import { valueAt } from '../../api/json.js';
import { versionOf, type ObjectName, type ObjectVersion } from '../../api/object.js';
import { LEASES } from '../../api/resources.js';
import type { KubeClient } from '../../kube/client.js';
import { isConflict } from '../../kube/errors.js';
import { sleep, systemClock } from '../../runtime/clock.js';
import { cleanUpOptions, explained, withinLimit } from './objects.js';

/** More than a clean-up can take, so a Lease that outlasts its work by this much has lost its holder. */
const GRACE_SECONDS = 15;
const POLL_MS = 200;

interface Limits {
  /** For the work, and not for the wait before it. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

export function joinLockOf(namespace: string, memberId: string): ObjectName {
  return { namespace, name: `policy-propagator-join-${memberId.toLowerCase()}` };
}

function ignoreConflict(error: unknown): undefined {
  if (!isConflict(error)) throw error;
  return undefined;
}

/** A Lease is timed from when we first see it, so that no two clocks need agree. */
async function acquire(
  hub: KubeClient,
  lock: ObjectName,
  { timeoutMs, signal }: Limits,
): Promise<ObjectVersion> {
  const lease = {
    metadata: { ...lock },
    spec: { leaseDurationSeconds: Math.ceil(timeoutMs / 1000) + GRACE_SECONDS },
  };
  let seen = { uid: '', at: 0 };
  for (;;) {
    const own = await hub.create(LEASES, lease, { signal }).catch(ignoreConflict);
    if (own) return versionOf(own);
    const held = await hub.get(LEASES, lock, { signal });
    if (!held) continue;
    const [{ uid }, now] = [versionOf(held), systemClock.monotonic()];
    const seconds = valueAt(held, 'spec', 'leaseDurationSeconds');
    if (uid !== seen.uid) seen = { uid, at: now };
    if (now - seen.at >= (typeof seconds === 'number' ? seconds : 0) * 1000)
      await hub.delete(LEASES, { ...lock, uid }, { signal }).catch(ignoreConflict);
    else await sleep(systemClock, POLL_MS, signal);
  }
}

/** Lets one join of a cluster run at a time, so that the second sees the name and the token of the first. */
export async function withJoinLock<T>(
  hub: KubeClient,
  lock: ObjectName,
  limits: Limits,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { uid } = await explained('write to the hub', acquire(hub, lock, limits));
  try {
    return await withinLimit('The join', limits.timeoutMs, limits.signal, work);
  } finally {
    // A Lease that stays only delays the next join, which is no reason to fail this one.
    await hub.delete(LEASES, { ...lock, uid }, cleanUpOptions()).catch(() => undefined);
  }
}
