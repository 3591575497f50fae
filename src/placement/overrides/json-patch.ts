import jsonPatch from 'fast-json-patch';
import { encodeJson } from '../../api/json-codec.js';
import { heapSizeOf, isContainer } from '../../api/json-size.js';
import { isJsonArray, isJsonObject, jsonEqual, valueAt, type Json, type JsonObject } from '../../api/json.js';
import type { PatchOperation } from '../../api/override-spec.js';

/** A `copy` can double a document's size, and its depth. */
const MAX_COPIED_KIB = 256;
const MAX_DEPTH = 200;
/** A step stands for about a tenth of a microsecond of work, as it does in a template. */
const MAX_STEPS = 1_000_000;
const STEPS_PER_OPERATION = 40;
const STEPS_PER_MEMBER = 4;
const BYTES_PER_STEP = 16;
const ITEMS_PER_STEP = 16;
const INDEX = /^(0|[1-9]\d*)$/;

/** Its message never quotes the document. */
export class PatchError extends Error {}

/** The patches of a replica are past their budget, so no further one is tried. */
export class PatchLimitError extends Error {}

function keysOf(pointer: string): string[] {
  const keys = pointer
    .split('/')
    .slice(1)
    .map((key) => jsonPatch.unescapePathComponent(key));
  if (keys.includes('__proto__') || pointer.includes('/constructor/prototype'))
    throw new PatchError('a path cannot have __proto__ or constructor/prototype in it');
  return keys;
}

function find(document: Json, keys: readonly string[]): Json | undefined {
  return keys.reduce<Json | undefined>((value, key) => {
    if (!isJsonArray(value)) return valueAt(value, key);
    return INDEX.test(key) ? value[Number(key)] : undefined;
  }, document);
}

function read(document: Json, pointer: string): Json {
  const value = find(document, keysOf(pointer));
  if (value === undefined) throw new PatchError(`there is nothing at ${pointer}`);
  return value;
}

/** No two parts of the result are one object, as they can be after `structuredClone`. */
function clone(value: Json, depth: number): Json {
  if (depth > MAX_DEPTH) throw new PatchError(`the result is more than ${MAX_DEPTH} levels deep`);
  if (isJsonArray(value)) return value.map((item) => clone(item, depth + 1));
  return isJsonObject(value) ? cloneObject(value, depth) : value;
}

function cloneObject(object: JsonObject, depth: number): JsonObject {
  const copy = { ...object };
  for (const key of Object.keys(copy)) {
    const member = copy[key];
    if (isContainer(member)) copy[key] = clone(member, depth + 1);
  }
  return copy;
}

/** A document that is being patched. It shares with the original whatever has not been written to. */
interface Draft {
  readonly document: JsonObject;
  /** The lists and maps that may be changed in place. */
  readonly own: Set<object>;
}

/**
 * Applies RFC 6902 patches, with one budget among them all. The library only writes: its reads follow
 * prototypes, its copies refuse 64-bit integers, and its errors quote the document.
 */
export class Patcher {
  #copied = 0;
  #steps = 0;

  get steps(): number {
    return this.#steps;
  }

  /** Throws `PatchLimitError`. */
  spend(steps: number): void {
    this.#steps += steps;
    if (this.#steps > MAX_STEPS)
      throw new PatchLimitError(`the overrides of one replica take more than ${MAX_STEPS} steps`);
  }

  /** Leaves its arguments as they are. Throws `PatchError` or `PatchLimitError`. */
  apply(original: JsonObject, operations: readonly PatchOperation[]): JsonObject {
    this.spend(Object.keys(original).length * STEPS_PER_MEMBER);
    const draft: Draft = { document: { ...original }, own: new Set() };
    for (const [index, operation] of operations.entries()) {
      try {
        this.#perform(draft, operation);
      } catch (error) {
        if (error instanceof PatchLimitError) throw error;
        const cause = error instanceof PatchError ? error.message : 'it cannot be performed';
        throw new PatchError(`operation ${index + 1} (${operation.op} ${operation.path}): ${cause}`);
      }
    }
    return draft.document;
  }

  #perform(draft: Draft, operation: PatchOperation): void {
    const [{ document }, { path }] = [draft, operation];
    this.spend(STEPS_PER_OPERATION + path.length + ('from' in operation ? operation.from.length : 0));
    switch (operation.op) {
      case 'test':
        if (!jsonEqual(this.#weighed(read(document, path)), operation.value))
          throw new PatchError('the value differs');
        break;
      case 'add':
      case 'replace':
        if (operation.op === 'replace') read(document, path);
        this.#put(draft, operation.op, path, operation.value ?? null);
        break;
      case 'remove':
        this.#take(draft, path);
        break;
      case 'move':
        if (path.startsWith(`${operation.from}/`)) throw new PatchError('a value cannot move into itself');
        this.#put(draft, 'add', path, this.#take(draft, operation.from));
        break;
      case 'copy':
        this.#put(draft, 'add', path, this.#countedAsCopy(read(document, operation.from)));
    }
  }

  #put(draft: Draft, op: 'add' | 'replace', path: string, value: Json): void {
    const keys = keysOf(path);
    const [parent, last = ''] = [find(draft.document, keys.slice(0, -1)), keys.at(-1)];
    const fits = isJsonArray(parent)
      ? last === '-' || (INDEX.test(last) && Number(last) <= parent.length)
      : isJsonObject(parent);
    if (!fits) throw new PatchError('its parent does not exist, or has no such position');
    this.#ownParents(draft, keys);
    jsonPatch.applyOperation(draft.document, { op, path, value: clone(this.#weighed(value), keys.length) });
  }

  #take(draft: Draft, path: string): Json {
    const value = read(draft.document, path);
    this.#ownParents(draft, keysOf(path));
    jsonPatch.applyOperation(draft.document, { op: 'remove', path });
    return value;
  }

  /** Copies the lists and maps that lead to a place, which all exist, so that the original stays as it is. */
  #ownParents({ document, own }: Draft, keys: readonly string[]): void {
    let parent: object = document;
    for (const key of keys.slice(0, -1)) {
      const child: unknown = Reflect.get(parent, key);
      if (!isContainer(child)) return;
      if (Array.isArray(child)) this.spend(child.length / ITEMS_PER_STEP);
      const copy = own.has(child) ? child : this.#shallowCopyOf(child);
      own.add(copy);
      Reflect.set(parent, key, copy);
      parent = copy;
    }
  }

  #shallowCopyOf(container: object): object {
    if (Array.isArray(container)) return Array.from<unknown>(container);
    this.spend(Object.keys(container).length * STEPS_PER_MEMBER);
    return { ...container };
  }

  #weighed(value: Json): Json {
    this.spend(heapSizeOf(value) / BYTES_PER_STEP);
    return value;
  }

  #countedAsCopy(value: Json): Json {
    const limit = MAX_COPIED_KIB * 1024;
    if (this.#copied <= limit) this.#copied += Buffer.byteLength(encodeJson(value));
    if (this.#copied > limit) throw new PatchError(`the patches copy more than ${MAX_COPIED_KIB} KiB`);
    return value;
  }
}
