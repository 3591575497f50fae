import { Budget, checkDepth } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import { stringOf } from '../format/print.js';
import { compareBytes, toBytes, type Bytes } from './bytes.js';
import { compareNumbers } from './structure.js';
import { joinText } from './text-builder.js';
import { numberOf, SizedInteger, Struct, typeOf, type Value, type ValueContext } from './value.js';

/** Equal for keys that Go holds equal. Lists and dicts are never keys, so theirs matches nothing. */
export function keyIdentity(key: Value): string {
  if (key instanceof SizedInteger) return `${key.type} ${key.value}`;
  if (key instanceof Struct) return `${key.type} ${key.toText()}`;
  return typeof key === 'object' ? typeOf(key) : `${typeOf(key)} ${String(key)}`;
}

/** Go orders keys of different types by where the types are in memory. This is the usual outcome. */
const TYPE_ORDER: readonly string[] = ['<nil>', 'string', 'uint64', 'int', 'float64', 'bool', 'time.Time'];

/** Each map may hold dicts to the full depth, so few may nest if the stack is to hold. */
const LEVELS_PER_MAP = 10;

function compareKeys(left: Value, right: Value): number {
  const byType = TYPE_ORDER.indexOf(typeOf(left)) - TYPE_ORDER.indexOf(typeOf(right));
  if (byType !== 0) return byType;
  const [first, second] = [numberOf(left), numberOf(right)];
  if (first === undefined || second === undefined) return compareBytes(keyIdentity(left), keyIdentity(right));
  const order = compareNumbers(first, second);
  return Number.isNaN(order) ? Number(Number.isNaN(second)) - Number(Number.isNaN(first)) : order;
}

/** What YAML gives for a mapping with a key that is not a string. It cannot be changed. */
export class AnyMap extends Struct {
  /** The printer counts depth afresh at each struct, and a member can be made to contain its map. */
  static #printing = 0;

  readonly type: string = 'map[interface {}]interface {}';
  readonly #members: ReadonlyMap<string, readonly [Value, Value]>;
  readonly #budget: Budget;

  /** Of two equal keys the later wins. `budget` pays for sorting and printing. */
  constructor(entries: readonly (readonly [Value, Value])[], budget: Budget = new Budget()) {
    super();
    budget.sort(entries.length * 4);
    const sorted = entries.toSorted(([left], [right]) => compareKeys(left, right));
    this.#members = new Map(sorted.map((entry) => [keyIdentity(entry[0]), entry]));
    this.#budget = budget;
  }

  get size(): number {
    return this.#members.size;
  }

  override get kind(): string {
    return 'map';
  }

  override get isEmpty(): boolean {
    return this.size === 0;
  }

  get(key: Value): Value | undefined {
    return this.#members.get(keyIdentity(key))?.[1];
  }

  /** In the order in which Go prints a map and ranges over it. */
  entries(): [Value, Value][] {
    return Array.from(this.#members.values(), ([key, member]) => [key, member]);
  }

  toText(): Bytes {
    const context: ValueContext = { budget: this.#budget, typing: 'go' };
    AnyMap.#printing++;
    try {
      checkDepth(AnyMap.#printing * LEVELS_PER_MAP);
      const members = this.entries().map((entry) => entry.map((part) => stringOf(part, context)).join(':'));
      return `map[${joinText(members, ' ', this.#budget)}]`;
    } finally {
      AnyMap.#printing--;
    }
  }

  toData(): Bytes {
    throw new TemplateError(`json: unsupported type: ${this.type}`);
  }

  member(name: string): Value | undefined {
    return this.get(toBytes(name));
  }
}
