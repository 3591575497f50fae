import type { Bytes } from '../go/values/bytes.js';
import { Dict, List, Struct, type Value } from '../go/values/value.js';
import type { Budget } from '../limits.js';
import type { Path } from './tree.js';

export interface Round {
  readonly key: Value;
  readonly index: number;
  readonly last: boolean;
}

/** The context of the template as a whole, of a `#with`, or of one round of an `#each`. */
export interface BlockScope {
  readonly context: Value;
  /** Names for the context and for the round's key. */
  readonly parameters: readonly Bytes[];
  readonly round?: Round;
  readonly parent?: BlockScope;
}

function fieldOf(subject: Value | undefined, field: Bytes): Value | undefined {
  if (subject instanceof Dict) return subject.get(field);
  if (subject instanceof Struct) return subject.member(field, []);
  if (typeof subject === 'string') return field === 'length' ? BigInt(subject.length) : undefined;
  if (!(subject instanceof List)) return undefined;
  if (field === 'length') return BigInt(subject.items.length);
  return /^\d+$/.test(field) ? subject.items[Number(field)] : undefined;
}

/** Follows members of template values only, so no path reaches a JavaScript property. */
export function select(
  subject: Value | undefined,
  fields: readonly Bytes[],
  budget: Budget,
): Value | undefined {
  let current = subject;
  for (const field of fields) {
    budget.step();
    budget.read(field.length);
    current = fieldOf(current, field);
  }
  return current;
}

function roundData({ key, index, last }: Round, name: Bytes | undefined): Value | undefined {
  if (name === 'key') return key;
  if (name === 'index') return BigInt(index);
  if (name === 'first') return index === 0;
  return name === 'last' ? last : undefined;
}

function dataOf({ fields: [name], up }: Path, innermost: BlockScope, budget: Budget): Value | undefined {
  let skip = up;
  for (let scope: BlockScope | undefined = innermost; scope !== undefined; scope = scope.parent) {
    budget.step();
    if (name === 'root') {
      if (scope.parent === undefined) return scope.context;
    } else if (scope.round !== undefined && skip-- === 0) {
      return roundData(scope.round, name);
    }
  }
  return undefined;
}

function parameterOf(name: Bytes, innermost: BlockScope, budget: Budget): Value | undefined {
  for (let scope = innermost; scope.parent !== undefined; scope = scope.parent) {
    budget.step();
    if (scope.parameters[0] === name) return scope.context;
    if (scope.parameters[1] === name) return scope.round?.key ?? null;
  }
  return undefined;
}

/** `undefined` if the path leads nowhere. */
export function resolve(path: Path, innermost: BlockScope, budget: Budget): Value | undefined {
  const { start, up, fields } = path;
  if (start === 'data') return select(dataOf(path, innermost, budget), fields.slice(1), budget);
  const parameter = start === 'name' ? parameterOf(fields[0] ?? '', innermost, budget) : undefined;
  if (parameter !== undefined) return select(parameter, fields.slice(1), budget);

  let scope: BlockScope | undefined = innermost;
  budget.step(up);
  for (let level = 0; level < up; level++) scope = scope?.parent;
  return select(scope?.context, fields, budget);
}
