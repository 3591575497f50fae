import type { Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';
import { compareBytes, type Bytes } from './bytes.js';
import type { Value } from './value.js';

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
