import { setImmediate as nextTurn } from 'node:timers/promises';
import { decodeObject, endOfString } from '../api/json-codec.js';
import { isJsonArray, isJsonObject, stringAt, valueAt, type JsonObject } from '../api/json.js';

/** This much is parsed between two turns of the event loop. */
const PART_LENGTH = 2 ** 19;
/** An ordinary page is shorter, and is not worth a scan. */
const LONG_PAGE_LENGTH = 4 * PART_LENGTH;
const ITEMS_KEY = /"items"\s*:\s*\[/y;

/** One page of a list, as the server sent it. */
export interface ListText {
  readonly resourceVersion: string;
  readonly next: string | undefined;
  /** The number of items on later pages, if the server says. */
  readonly remaining: number | undefined;
  /** Its items in order, in at least one part. Each part is parsed only when it is asked for. */
  readonly parts: Iterable<readonly JsonObject[]>;
}

/** Where the top-level `items` open, where they may be cut, and where they close. Empty if the text has none. */
async function findCuts(text: string): Promise<number[]> {
  const cuts: number[] = [];
  let [depth, lastCut] = [0, -1];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      ITEMS_KEY.lastIndex = at;
      if (depth === 1 && ITEMS_KEY.test(text)) cuts.push((lastCut = ITEMS_KEY.lastIndex - 1));
      at = endOfString(text, at) - 1;
    } else if (character === '{' || character === '[') {
      depth++;
    } else if (character === '}' || character === ']') {
      if (--depth === 1 && lastCut >= 0) return [...cuts, at];
    } else if (character === ',' && depth === 2 && lastCut >= 0 && at - lastCut > PART_LENGTH) {
      cuts.push((lastCut = at));
      await nextTurn();
    }
  }
  return [];
}

/** Taking anything else for an empty list would make every object look deleted. */
function itemsOf({ items }: JsonObject, plural: string): readonly JsonObject[] {
  if (items === null) return [];
  if (!isJsonArray(items) || !items.every(isJsonObject))
    throw new Error(`the answer is not a list of ${plural}`);
  return items;
}

/** A long page is cut between its items, so that neither its parsing nor its parsed form comes all at once. */
export async function readListText(text: string, plural: string): Promise<ListText> {
  const [open, ...ends] = text.length > LONG_PAGE_LENGTH ? await findCuts(text) : [];
  const list = decodeObject(open === undefined ? text : text.slice(0, open + 1) + text.slice(ends.at(-1)));
  function* partsFrom(start: number): Generator<readonly JsonObject[]> {
    for (const end of ends) {
      yield itemsOf(decodeObject(`{"items":[${text.slice(start + 1, end)}]}`), plural);
      start = end;
    }
  }
  const remaining = valueAt(list, 'metadata', 'remainingItemCount');
  return {
    remaining: typeof remaining === 'number' ? remaining : undefined,
    resourceVersion: stringAt(list, 'metadata', 'resourceVersion') ?? '',
    next: stringAt(list, 'metadata', 'continue'),
    parts: open === undefined ? [itemsOf(list, plural)] : partsFrom(open),
  };
}
