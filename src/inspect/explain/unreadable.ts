import { messageOf, UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf, versionOf } from '../../api/object.js';
import { parsePolicy } from '../../api/policy.js';
import { printable } from '../../api/printable.js';
import type { Resource } from '../../api/resources.js';
import { TimeSlicer } from '../../runtime/time-slicer.js';
import type { CellFacts, Seen } from './facts.js';

/** Names an object on the hub that cannot be parsed, or a kind that is missing. Its message is a sentence, and quotes no value. */
export class UnreadableError extends UserError {}

export function parseNamed<T>(resource: Resource, object: JsonObject, parse: (object: JsonObject) => T): T {
  try {
    return parse(object);
  } catch (error) {
    const message = `The ${resource.kind} ${keyOf(versionOf(object))} cannot be read: ${messageOf(error)}.`;
    throw new UnreadableError(printable(message), { cause: error });
  }
}

const slicer = new TimeSlicer();

/** It lets the event loop turn, since the dashboard explains inside the operator. */
export async function parseAll<T>(
  resource: Resource,
  objects: readonly JsonObject[],
  parse: (object: JsonObject) => T,
): Promise<T[]> {
  const parsed: T[] = [];
  for (const object of objects) parsed.push(await slicer.run(() => parseNamed(resource, object, parse)));
  return parsed;
}

/** Gives `undefined` in place of an `UnreadableError`, whose message goes to `note`. */
export async function unlessUnreadable<T>(
  read: () => T | Promise<T>,
  note: (message: string) => void,
): Promise<T | undefined> {
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof UnreadableError)) throw error;
    note(error.message);
    return undefined;
  }
}

/** Of a replica that cannot be read only the name is kept, so that nothing walks it or believes its status. */
export function replicaFactsOf(replica: Seen<JsonObject>): Pick<CellFacts, 'replica' | 'replicaError'> {
  if (typeof replica !== 'object') return { replica };
  try {
    parsePolicy(replica);
    return { replica };
  } catch (error) {
    return { replica: { metadata: { ...versionOf(replica) }, spec: {} }, replicaError: messageOf(error) };
  }
}
