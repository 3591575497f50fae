import type { Resource } from '../api/resources.js';
import { describeTarget, isAllowed, type Permission } from '../kube/access.js';
import type { KubeClient } from '../kube/client.js';
import { mapConcurrently } from '../runtime/map-concurrently.js';
import { MultiMap } from '../runtime/multi-map.js';

/** Each request that is under way takes a connection, and scores of handshakes at once stall the event loop. */
const CONCURRENCY = 8;

export function permissions(
  verbs: readonly string[],
  resource: Resource,
  rest: Partial<Permission> = {},
): Permission[] {
  return verbs.map((verb) => ({ verb, resource, ...rest }));
}

/** Asks the server which of these the client's own identity lacks. */
export async function findRefused(
  client: KubeClient,
  needed: readonly Permission[],
  signal: AbortSignal,
): Promise<Permission[]> {
  const allowed = await mapConcurrently(needed, CONCURRENCY, (permission) =>
    isAllowed(client, permission, { signal }),
  );
  return needed.filter((_, index) => !allowed[index]);
}

/** For the end of a message: each target is on a new, indented line with its verbs. */
export function describePermissions(list: readonly Permission[]): string {
  const verbsByTarget = new MultiMap<string>();
  for (const permission of list) verbsByTarget.add(describeTarget(permission), permission.verb);
  return [...verbsByTarget.entries()]
    .map(([target, verbs]) => `\n  ${[...verbs].join(', ')} on ${target}`)
    .join('');
}
