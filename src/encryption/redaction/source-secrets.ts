// Finds what may be secret in an object as its author wrote it, before any template has run or patch has applied.
import { isJsonArray, isJsonObject, stringAt, type Json, type JsonObject } from '../../api/json.js';
import { POLICY_OVERRIDES } from '../../api/resources.js';
import { DATA_FIELDS, freeLiteralsOf, tokensIn } from './secret-data.js';

const PUBLIC_FIELDS: readonly string[] = ['apiVersion', 'kind', 'metadata', 'type', 'immutable'];

/** A patch does not say what kind it is for, so any `data` may be a Secret's. So may a misspelt field of one. */
function mayHoldSecret(object: JsonObject, key: string, isPatch: boolean): boolean {
  const kind = stringAt(object, 'kind') ?? '';
  const isKnown = kind === 'Secret' && DATA_FIELDS.includes(key);
  if (/^secrets?$/i.test(kind) && 'metadata' in object) return !isKnown && !PUBLIC_FIELDS.includes(key);
  const steps = key === 'value' ? (stringAt(object, 'path') ?? '').split('/') : [key];
  return isPatch && steps.some((step) => DATA_FIELDS.includes(step));
}

function protectedLiteralsOf(text: string): string[] {
  const actions = tokensIn(text).map(({ start, end }) => text.slice(start, end));
  return actions.filter((action) => /\bprotect\b/.test(action)).flatMap(freeLiteralsOf);
}

function* collect(value: Json | undefined, isSecret: boolean, isPatch: boolean): Generator<string> {
  if (value === undefined || value === null) return;
  if (isJsonArray(value)) {
    for (const item of value) yield* collect(item, isSecret, isPatch);
  } else if (isJsonObject(value)) {
    for (const [key, member] of Object.entries(value))
      yield* collect(member, isSecret || mayHoldSecret(value, key, isPatch), isPatch);
  } else {
    yield* isSecret ? String(value).split('\n') : protectedLiteralsOf(String(value));
  }
}

/** The lines and literals that `typedSecretsOf` does not find. */
export function possibleSecretsOf(object: JsonObject): string[] {
  return [...collect(object, false, object.kind === POLICY_OVERRIDES.kind)].filter(Boolean);
}
