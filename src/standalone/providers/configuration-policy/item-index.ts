import { isJsonArray, isJsonObject, valueAt, type Json } from '../../../api/json.js';
import { isQuantity, parseQuantity } from '../../../api/quantity.js';
import type { Rules } from './comparison-rules.js';
import { ITEM, type Path } from './lists.js';
import { STEPS_PER_QUANTITY } from './quantity.js';
import type { Work } from './work.js';

/** Indexes into a list, in ascending order. */
export type Bucket = readonly number[];
type Scalar = string | number | bigint | boolean;

/** So few items are compared faster than they are looked up. */
const FEW = 8;
/** Deeper values are not indexed, so nested lists do not index one value again at every level. */
const LEVELS = 8;
/** Each combination of fields takes a pass over the list. */
const MAX_COMBINATIONS = 8;
const PLAIN_INTEGER = /^[1-9]\d{0,14}$/;
const NONE: Bucket = [];

/** One place in the items, such as `ports.[].name`. */
interface Field {
  readonly id: number;
  readonly path: Path;
  members?: Map<string, Field>;
  items?: Field;
  byValue?: Map<string, number[]>;
}

/** A scalar of a stated item, and the live items that have it. */
interface Term {
  readonly field: Field;
  readonly key: string;
  readonly bucket: Bucket;
}

function isScalar(value: Json | undefined): value is Scalar {
  return value !== undefined && typeof value !== 'object';
}

/** The same for any two scalars that may match. */
function* keyOf(value: Scalar): Work<string> {
  const text = String(value);
  const isAmount = isQuantity(text) && !PLAIN_INTEGER.test(text);
  yield isAmount ? STEPS_PER_QUANTITY : 1 + text.length / 256;
  return isAmount ? String(parseQuantity(text)) : text;
}

function addTo(buckets: Map<string, number[]>, key: string, index: number): void {
  const bucket = buckets.get(key);
  if (!bucket) buckets.set(key, [index]);
  else if (bucket.at(-1) !== index) bucket.push(index);
}

/** Narrows down which items of a list can match a stated one, by the scalars that they hold. */
export class ItemIndex {
  readonly all: Bucket;
  readonly #items: readonly Json[];
  readonly #isWorthwhile: boolean;
  readonly #hasNull: boolean;
  readonly #combinations = new Map<string, Map<string, number[]>>();
  #root: Field | undefined;
  #fields = 0;

  /** `lookups` is how many stated items there are. */
  constructor(items: readonly Json[], lookups: number) {
    this.all = items.map((_item, index) => index);
    this.#items = items;
    this.#hasNull = items.includes(null);
    this.#isWorthwhile = Math.min(items.length, lookups) > FEW;
  }

  /** Every item that matches under these rules, and perhaps others. */
  *candidatesFor(stated: Json | undefined, { supposing, zeroIsAbsent }: Rules): Work<Bucket> {
    if (!this.#isWorthwhile) return this.all;
    this.#root ??= yield* this.#build();
    // Under lenient rules `false`, `0` and `""` also match what is absent, which an item is only by being null.
    const zerosCount =
      (!supposing && !zeroIsAbsent) || (isScalar(stated) && supposing !== 'defaulted' && !this.#hasNull);
    const terms: Term[] = [];
    if (!(yield* this.#collect(stated, this.#root, zerosCount, terms))) return NONE;
    const rarest = terms.reduce(
      (best, { bucket }) => (bucket.length < best.length ? bucket : best),
      this.all,
    );
    const combined = rarest.length > FEW ? yield* this.#withAll(terms) : undefined;
    return combined && combined.length < rarest.length ? combined : rarest;
  }

  *#build(): Work<Field> {
    const root = this.#field([]);
    for (const [index, item] of this.#items.entries()) yield* this.#add(item, root, index);
    return root;
  }

  #field(path: Path): Field {
    return { id: this.#fields++, path };
  }

  *#add(value: Json | undefined, field: Field, index: number): Work<void> {
    if (isScalar(value)) {
      addTo((field.byValue ??= new Map<string, number[]>()), yield* keyOf(value), index);
      return;
    }
    yield 1;
    if (field.path.length === LEVELS) return;
    if (isJsonArray(value)) {
      field.items ??= this.#field([...field.path, ITEM]);
      for (const item of value) yield* this.#add(item, field.items, index);
    } else if (isJsonObject(value)) {
      field.members ??= new Map();
      for (const key of Object.keys(value)) {
        const member = field.members.get(key) ?? this.#field([...field.path, key]);
        field.members.set(key, member);
        yield* this.#add(value[key], member, index);
      }
    }
  }

  /** Returns false if the value has a scalar that no item has. */
  *#collect(value: Json | undefined, field: Field, zerosCount: boolean, terms: Term[]): Work<boolean> {
    if (isScalar(value)) {
      if (!value && !zerosCount) return true;
      const key = yield* keyOf(value);
      const bucket = field.byValue?.get(key);
      if (bucket) terms.push({ field, key, bucket });
      return bucket !== undefined;
    }
    yield 1;
    if (field.path.length === LEVELS) return true;
    const unknown = (key: string): Field => ({ id: -1, path: [...field.path, key] });
    if (isJsonArray(value)) {
      const items = field.items ?? unknown(ITEM);
      for (const item of value) if (!(yield* this.#collect(item, items, zerosCount, terms))) return false;
    } else if (isJsonObject(value)) {
      for (const key of Object.keys(value)) {
        const member = field.members?.get(key) ?? unknown(key);
        if (!(yield* this.#collect(value[key], member, zerosCount, terms))) return false;
      }
    }
    return true;
  }

  /** The items that agree in all the terms outside nested lists, for items that no one field tells apart. */
  *#withAll(given: readonly Term[]): Work<Bucket | undefined> {
    const terms = given
      .filter(({ field }) => !field.path.includes(ITEM))
      .sort((left, right) => left.field.id - right.field.id);
    if (terms.length < 2) return undefined;
    const combination = terms.map(({ field }) => field.id).join();
    let buckets = this.#combinations.get(combination);
    if (!buckets) {
      if (this.#combinations.size === MAX_COMBINATIONS) return undefined;
      buckets = new Map();
      for (const [index, item] of this.#items.entries()) {
        const keys: string[] = [];
        for (const { field } of terms) {
          const value = valueAt(item, ...field.path);
          keys.push(yield* keyOf(isScalar(value) ? value : ''));
        }
        addTo(buckets, keys.join(), index);
      }
      this.#combinations.set(combination, buckets);
    }
    return buckets.get(terms.map(({ key }) => key).join()) ?? NONE;
  }
}
