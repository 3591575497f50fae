import { jsonEqual, valueAt, type Json, type JsonObject } from '../../api/json.js';
import type { CachedObject } from '../../hub/cached-object.js';
import { MultiMap } from '../../runtime/multi-map.js';
import type { Change } from '../../runtime/store.js';
import type { LookupQuery, ReadPart } from '../environment.js';

const DATA_PREFIX = 'data/';

export function partKeyOf(part: ReadPart): string {
  return part.kind === 'dataKey' ? DATA_PREFIX + part.key : part.kind;
}

export function queryKeyOf({ apiVersion, kind, namespace, name, selector }: LookupQuery): string {
  return JSON.stringify([apiVersion, kind, namespace, name, selector]);
}

export function valueOfPart(object: JsonObject, partKey: string): Json | undefined {
  if (partKey === 'labels') return valueAt(object, 'metadata', 'labels');
  return partKey.startsWith(DATA_PREFIX)
    ? valueAt(object, 'data', partKey.slice(DATA_PREFIX.length))
    : object;
}

/** One distinct query, and who has read which part of its answer. */
export class Lookup {
  readonly readers = new MultiMap<string>();
  /** The sorted answer to a list, until it changes. */
  listed: readonly JsonObject[] | undefined;

  constructor(
    readonly key: string,
    readonly feedKey: string,
    readonly name: string,
  ) {}

  /** The readers whose part the change touches. All of them, without a change or when an object comes or goes. */
  affectedReaders(change?: Change<CachedObject>): string[] {
    const [before, after] = [change?.before?.object, change?.after?.object];
    const affected: string[] = [];
    for (const [partKey, readers] of this.readers.entries()) {
      if (before && after && jsonEqual(valueOfPart(before, partKey), valueOfPart(after, partKey))) continue;
      for (const reader of readers) affected.push(reader);
    }
    return affected;
  }
}
