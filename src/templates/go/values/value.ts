import type { Budget } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import { compareBytes, type Bytes } from './bytes.js';

/**
 * A value as Go's templates see it: `null` is nil, `bigint` is `int` and `number` is `float64`.
 * A missing value is `undefined`, and exists only in an evaluator: functions get nil for it.
 */
export type Value = null | boolean | Bytes | bigint | number | SizedInteger | List | Dict | Struct;

/** A value without behaviour of its own. */
export type Data = Exclude<Value, Struct>;

/** An integer of any type but `int`. */
export class SizedInteger {
  constructor(
    readonly type: 'int64' | 'uint8' | 'uint64',
    readonly value: bigint,
  ) {}
}

type ListElement = 'interface {}' | 'string' | 'int' | '[]interface {}';

export class List {
  constructor(
    readonly items: Value[],
    readonly element: ListElement = 'interface {}',
    /** A nil slice reads as an empty one, and encodes as `null`. */
    readonly isNil = false,
  ) {}

  static nil(element: ListElement = 'interface {}'): List {
    return new List([], element, true);
  }
}

/** A value with behaviour of its own, such as a time or a version. */
export abstract class Struct {
  abstract readonly type: string;
  /** How it prints. */
  abstract toText(): Bytes;
  /** What stands for it in JSON. */
  abstract toData(): Data;
  /** A field, or the result of a method. `undefined` if it has neither by that name. */
  abstract member(name: string, args: readonly Value[]): Value | undefined;

  get kind(): string {
    return this.type.startsWith('*') ? 'ptr' : 'struct';
  }

  get isEmpty(): boolean {
    return this.integer === 0n;
  }

  /** Its value, if it is an integer of a named type. */
  get integer(): bigint | undefined {
    return undefined;
  }
}

/** What an operation on values needs to know of the render that it is part of. */
export interface ValueContext {
  readonly budget: Budget;
  /** `go` tells 2, `int64` 2 and 2.0 apart, and a string map from a dict. `loose` does not. */
  readonly typing: 'go' | 'loose';
}

/** Wraps on overflow. */
export function int64(value: bigint): SizedInteger {
  return new SizedInteger('int64', BigInt.asIntN(64, value));
}

export function fitsInt64(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

export function integerOf(value: Value): bigint | undefined {
  if (typeof value === 'bigint') return value;
  return value instanceof SizedInteger ? value.value : undefined;
}

export function numberOf(value: Value): bigint | number | undefined {
  return typeof value === 'number' ? value : integerOf(value);
}

/** An integer, or a float that is one in all but type. */
export function wholeNumberOf(value: Value): bigint | undefined {
  return typeof value === 'number' && Number.isSafeInteger(value) ? BigInt(value) : integerOf(value);
}

/** The name that `%T` prints. */
export function typeOf(value: Value): string {
  if (value === null) return '<nil>';
  if (value instanceof List) return `[]${value.element}`;
  if (value instanceof Dict) return `map[string]${value.element}`;
  if (typeof value === 'object') return value.type;
  if (typeof value === 'string') return 'string';
  if (typeof value === 'boolean') return 'bool';
  return typeof value === 'bigint' ? 'int' : 'float64';
}

export function kindOf(value: Value): string {
  if (value === null) return 'invalid';
  if (value instanceof List) return 'slice';
  if (value instanceof Dict) return 'map';
  if (value instanceof Struct) return value.kind;
  return typeOf(value);
}

/** All but nil, `false`, zero, and empty strings, lists and maps. */
export function isTruthy(value: Value): boolean {
  if (value instanceof List) return value.items.length > 0;
  if (value instanceof Dict) return value.size > 0;
  if (value instanceof Struct) return !value.isEmpty;
  if (value instanceof SizedInteger) return value.value !== 0n;
  return typeof value === 'number' ? value !== 0 : Boolean(value);
}

export type DictElement = 'interface {}' | 'string';

/** Members that are converted only when they are asked for. */
interface DictSource {
  keys(): readonly Bytes[];
  get(key: Bytes): Value | undefined;
}

/** A Go map with string keys. Over a source, reading one key costs the same whatever its size. */
export class Dict {
  readonly #members = new Map<Bytes, Value>();
  #source: DictSource | undefined;

  private constructor(
    readonly element: DictElement,
    /** A nil map reads as an empty one, encodes as `null` and cannot be written to. */
    readonly isNil: boolean,
    source?: DictSource,
  ) {
    this.#source = source;
  }

  static of(entries: Iterable<readonly [Bytes, Value]> = [], element: DictElement = 'interface {}'): Dict {
    const dict = new Dict(element, false);
    for (const [key, value] of entries) dict.#members.set(key, value);
    return dict;
  }

  static over(source: DictSource, element: DictElement = 'interface {}'): Dict {
    return new Dict(element, false, source);
  }

  static nil(element: DictElement = 'interface {}'): Dict {
    return new Dict(element, true);
  }

  get size(): number {
    return this.#all().size;
  }

  get(key: Bytes): Value | undefined {
    const known = this.#members.get(key);
    if (known !== undefined) return known;
    const loaded = this.#source?.get(key);
    if (loaded !== undefined) this.#members.set(key, loaded);
    return loaded;
  }

  has(key: Bytes): boolean {
    return this.get(key) !== undefined;
  }

  set(key: Bytes, value: Value): void {
    if (this.isNil) throw new TemplateError('assignment to entry in nil map');
    this.#members.set(key, value);
  }

  delete(key: Bytes): void {
    this.#all().delete(key);
  }

  /** In the byte order of the keys, so that no result depends on how the map was built. */
  entries(budget: Budget): [Bytes, Value][] {
    budget.items(this.size);
    budget.sort(this.size);
    for (const key of this.#members.keys()) budget.read(key.length);
    return [...this.#members].sort(([left], [right]) => compareBytes(left, right));
  }

  #all(): Map<Bytes, Value> {
    for (const key of this.#source?.keys() ?? []) this.get(key);
    this.#source = undefined;
    return this.#members;
  }
}
