// What a revision leaves on a cluster when the earlier content is put back. It has names, and never a value.
import { z } from 'zod';
import { compareText } from './object.js';

const leftoverSchema = z.object({
  /**
   * A `Field`, a list's `Item` or a whole `Object` was added and stays. `NotPutBack` is an object that the earlier
   * content only informs about. Of what is `NotCompared`, nothing is known.
   */
  type: z.enum(['Field', 'Item', 'Object', 'NotPutBack', 'NotCompared']),
  /** Such as `ConfigMap default/limits`. A template that could not be read is named as an object. */
  object: z.string(),
  /** Such as `spec.containers[app].args`. An item that has no name is given by its list. */
  path: z.string().optional(),
});

export const leftoversSchema = z.object({
  items: z.array(leftoverSchema).readonly(),
  /** At least this many are not listed. */
  more: z.number().optional(),
});

export type Leftover = Readonly<z.infer<typeof leftoverSchema>>;
export type Leftovers = Readonly<z.infer<typeof leftoversSchema>>;

export const countOfLeftovers = ({ items, more = 0 }: Leftovers): number => items.length + more;

const keyOf = ({ type, object, path = '' }: Leftover): string => `${object}\n${path}\n${type}`;

/**
 * The distinct items in a fixed order, as far as their JSON fits in `maxBytes`. The unlisted ones of two parts may be
 * the same, so they are not added up, and merging a result with one of its parts changes nothing.
 */
export function mergeLeftovers(parts: readonly Leftovers[], maxBytes: number): Leftovers {
  const distinct = new Map<string, Leftover>();
  for (const part of parts) for (const item of part.items) distinct.set(keyOf(item), item);
  const total = parts.reduce((most, part) => Math.max(most, countOfLeftovers(part)), distinct.size);
  const items: Leftover[] = [];
  let bytes = 0;
  for (const [, item] of [...distinct].sort(([left], [right]) => compareText(left, right))) {
    bytes += Buffer.byteLength(JSON.stringify(item)) + 1;
    if (bytes > maxBytes) break;
    items.push(item);
  }
  return total > items.length ? { items, more: total - items.length } : { items };
}

function describeLeftover({ type, object, path = '' }: Leftover): string {
  switch (type) {
    case 'Field':
      return `${path} of ${object}`;
    case 'Item':
      return `an item in ${path} of ${object}`;
    case 'Object':
      return `the whole of ${object}`;
    case 'NotPutBack':
      return `every change to ${object} (the earlier content only informs, so nothing is put back)`;
    case 'NotCompared':
      return `perhaps something from ${path && `${path} of `}${object} (it could not be compared)`;
  }
}

/** A phrase for each of the first `limit`, and one for the rest. They are not escaped. */
export function leftoverPhrases(leftovers: Leftovers, limit = Infinity): string[] {
  const phrases = leftovers.items.slice(0, limit).map(describeLeftover);
  const rest = countOfLeftovers(leftovers) - phrases.length;
  return rest > 0 ? [...phrases, `${leftovers.more ? 'at least ' : ''}${rest} more`] : phrases;
}
