import { jsonEqual, stringAt, valueAt, type Json, type JsonObject } from '../../api/json.js';
import { matchesLabels } from '../../api/label-selector.js';
import type { Resource } from '../../api/resources.js';
import { MultiMap } from '../../runtime/multi-map.js';
import type { LookupQuery, ReadPart } from '../environment.js';
import type { FeedChange } from './feed.js';
import type { FeedRoute } from './routes.js';

const DATA_PREFIX = 'data/';

export function partKeyOf(part: ReadPart): string {
  return part.kind === 'dataKey' ? DATA_PREFIX + part.key : part.kind;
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
  /** Absent while there is no watch to spare for it. */
  route: FeedRoute | undefined;

  constructor(
    readonly key: string,
    readonly query: LookupQuery,
    readonly resource: Resource,
  ) {}

  /** Whether an object in its route's scope is part of the answer. */
  includes(object: JsonObject): boolean {
    const filter = this.route?.filter;
    if (!filter) return true;
    const labels = filter.flatMap(({ key }): [string, string][] => {
      const value = stringAt(object, 'metadata', 'labels', key);
      return value === undefined ? [] : [[key, value]];
    });
    return matchesLabels(filter, Object.fromEntries(labels));
  }

  /**
   * The readers whose part the change touches. All of them, without a change or when an object comes or goes.
   * They are sorted by key, as the server lists replicas, so that no pass waits for a list's later pages.
   */
  affectedReaders(change?: FeedChange): string[] {
    const [before, after] = [change?.before?.object, change?.after?.object];
    const affected: string[] = [];
    for (const [partKey, readers] of this.readers.entries()) {
      if (before && after && jsonEqual(valueOfPart(before, partKey), valueOfPart(after, partKey))) continue;
      for (const reader of readers) affected.push(reader);
    }
    return affected.sort();
  }

  /** False for a change to an object that is no part of the answer, before or after. */
  isTouchedBy(change?: FeedChange): boolean {
    return (
      !change ||
      [change.before, change.after].some((one) => one && (!one.object || this.includes(one.object)))
    );
  }
}
