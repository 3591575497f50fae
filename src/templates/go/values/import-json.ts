import { isJsonArray, valueAt, type Json, type JsonObject } from '../../../api/json.js';
import { checkDepth, type Budget } from '../../limits.js';
import { isValidUtf8, toBytes, toText, type Bytes } from './bytes.js';
import { Dict, int64, List, type DictElement, type Value } from './value.js';

interface ImportOptions {
  readonly budget: Budget;
  /** As in Go's own JSON decoder. Otherwise whole numbers are `int64`, as in a Kubernetes object. */
  readonly floatsOnly?: boolean;
  /** Told of each string at the moment when a template first gets hold of it. */
  readonly onString?: (value: Bytes) => void;
}

const STEPS_PER_MEMBER = 4;

/** Gives a private copy that is made as it is read. The JSON itself is never changed. */
export function importJson(json: Json, options: ImportOptions, depth = 0): Value {
  checkDepth(depth);
  options.budget.step(STEPS_PER_MEMBER);
  if (json === null || typeof json === 'boolean') return json;
  if (typeof json === 'bigint') return int64(json);
  if (typeof json === 'number') {
    return options.floatsOnly === true || !Number.isSafeInteger(json) ? json : int64(BigInt(json));
  }
  if (typeof json === 'string') {
    options.budget.read(json.length);
    const bytes = toBytes(json);
    if (bytes !== json) options.budget.text(bytes.length);
    options.onString?.(bytes);
    return bytes;
  }
  if (!isJsonArray(json)) return importObject(json, options);
  options.budget.items(json.length);
  return new List(json.map((item) => importJson(item, options, depth + 1)));
}

export function importObject(json: JsonObject, options: ImportOptions, element?: DictElement): Dict {
  const keys = (): Bytes[] => {
    const names = Object.keys(json);
    options.budget.items(names.length);
    return names.map(toBytes);
  };
  const get = (key: Bytes): Value | undefined => {
    options.budget.read(key.length);
    const member = isValidUtf8(key) ? valueAt(json, toText(key)) : undefined;
    return member === undefined ? undefined : importJson(member, options);
  };
  return Dict.over({ keys, get }, element);
}
