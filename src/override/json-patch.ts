import jsonPatch from 'fast-json-patch';
import { encodeJson } from '../api/json-codec.js';
import { isJsonArray, isJsonObject, jsonEqual, valueAt, type Json, type JsonObject } from '../api/json.js';
import type { PatchOperation } from '../api/override.js';

/** A `copy` can double a document's size, and its depth. */
const MAX_COPIED_KIB = 256;
const MAX_DEPTH = 200;
const INDEX = /^(0|[1-9]\d*)$/;

/** Its message never quotes the document. */
export class PatchError extends Error {}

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
  return Object.fromEntries(
    Object.entries(object).flatMap(([key, value]) =>
      value === undefined ? [] : [[key, clone(value, depth + 1)]],
    ),
  );
}

function put(document: JsonObject, op: 'add' | 'replace', path: string, value: Json): void {
  const keys = keysOf(path);
  const [parent, last = ''] = [find(document, keys.slice(0, -1)), keys.at(-1)];
  const fits = isJsonArray(parent)
    ? last === '-' || (INDEX.test(last) && Number(last) <= parent.length)
    : isJsonObject(parent);
  if (!fits) throw new PatchError('its parent does not exist, or has no such position');
  jsonPatch.applyOperation(document, { op, path, value: clone(value, keys.length) });
}

function take(document: JsonObject, path: string): Json {
  const value = read(document, path);
  jsonPatch.applyOperation(document, { op: 'remove', path });
  return value;
}

/**
 * Applies RFC 6902 patches, with one allowance for copies among them all. The library only writes: its reads
 * follow prototypes, its copies refuse 64-bit integers, and its errors quote the document.
 */
export class Patcher {
  #copied = 0;

  /** Leaves its arguments as they are. Throws `PatchError`. */
  apply(original: JsonObject, operations: readonly PatchOperation[]): JsonObject {
    const document = cloneObject(original, 0);
    for (const [index, operation] of operations.entries()) {
      try {
        this.#perform(document, operation);
      } catch (error) {
        const cause = error instanceof PatchError ? error.message : 'it cannot be performed';
        throw new PatchError(`operation ${index + 1} (${operation.op} ${operation.path}): ${cause}`);
      }
    }
    return document;
  }

  #perform(document: JsonObject, operation: PatchOperation): void {
    const { path } = operation;
    switch (operation.op) {
      case 'test':
        if (!jsonEqual(read(document, path), operation.value)) throw new PatchError('the value differs');
        break;
      case 'add':
      case 'replace':
        if (operation.op === 'replace') read(document, path);
        put(document, operation.op, path, operation.value ?? null);
        break;
      case 'remove':
        take(document, path);
        break;
      case 'move':
        if (path.startsWith(`${operation.from}/`)) throw new PatchError('a value cannot move into itself');
        put(document, 'add', path, take(document, operation.from));
        break;
      case 'copy':
        put(document, 'add', path, this.#charged(read(document, operation.from)));
    }
  }

  #charged(value: Json): Json {
    this.#copied += Buffer.byteLength(encodeJson(value));
    if (this.#copied > MAX_COPIED_KIB * 1024)
      throw new PatchError(`the patches copy more than ${MAX_COPIED_KIB} KiB`);
    return value;
  }
}
