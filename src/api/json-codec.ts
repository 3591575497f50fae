import { parse as parseLosslessly, type ParseOptions } from 'lossless-json';
import { canonicalJson, isJsonObject, type Json, type JsonObject } from './json.js';

/** A match inside a string only costs the slower parser. */
const LONG_INTEGER = /[:,[]\s*-?\d{16,19}\s*[,\]}]/;

function parseNumber(text: string): number | bigint {
  const number = Number(text);
  if (Number.isSafeInteger(number) || !/^-?\d+$/.test(text)) return number;
  const integer = BigInt(text);
  return BigInt.asIntN(64, integer) === integer ? integer : number;
}

/** As with `JSON.parse`, the last of two equal keys wins. */
const LOSSLESS: ParseOptions = { parseNumber, onDuplicateKey: ({ newValue }) => newValue };

/** Keeps 64-bit integers exact. The error never quotes the text, which may hold a secret. */
export function decodeObject(text: string): JsonObject {
  let value: unknown;
  try {
    value = LONG_INTEGER.test(text) ? parseLosslessly(text, null, LOSSLESS) : JSON.parse(text);
  } catch {
    throw new Error('the text is not valid JSON');
  }
  if (!isJsonObject(value)) throw new Error('the text is not a JSON object');
  return value;
}

export function encodeJson(value: Json): string {
  try {
    return JSON.stringify(value);
  } catch {
    // The built-in encoder refuses a bigint.
    return canonicalJson(value);
  }
}
