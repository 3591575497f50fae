// Decides what a reader gets of a stored event, which an earlier version may have stored with secrets in it.
import { MARKER_PREFIX } from '../../api/ciphertext.js';
import { encodeJson } from '../../api/json-codec.js';
import { isJsonObject, valueAt, type Json, type JsonObject } from '../../api/json.js';
import { without } from '../../api/object.js';
import { REDACTED, redactJson, typedSecretsOf } from '../../encryption/redaction/redact.js';
import {
  readsLikeRefusal,
  readsSecrets,
  redactReport,
  withholdReport,
} from '../../encryption/redaction/reports.js';
import { WITHHELD_SPEC } from '../policy-version.js';

/** In an event's metadata: the message reads like a refusal, and was stored by a writer that knew its secrets. */
export const CHECKED_KEY = 'policy-propagator.io/secrets-checked';
/** In a scrubbed spec that would otherwise equal another. It holds the row's own id. */
export const SCRUBBED_KEY = 'policy-propagator.io/scrubbed-spec';

/** What a stored spec tells of the secrets that its events may quote. */
export interface SpecFacts {
  /** The Secret values that it holds in clear. */
  readonly typed: readonly string[];
  /** The cluster had secret values that the spec does not give. */
  readonly hasUnknown: boolean;
}

export interface EventText {
  readonly message: string;
  readonly metadata: Json;
}

/** `undefined` for a spec that has nothing to do with secrets. */
export function factsOfSpec(spec: JsonObject): SpecFacts | undefined {
  const text = encodeJson(spec);
  const hasUnknown =
    text.includes(REDACTED) ||
    text.includes(MARKER_PREFIX) ||
    spec.withheld === WITHHELD_SPEC.withheld ||
    readsSecrets(spec, 'cluster');
  const typed = typedSecretsOf(spec);
  const isSecret = hasUnknown || typed.length > 0 || encodeJson(redactJson(spec)) !== text;
  return isSecret ? { typed, hasUnknown } : undefined;
}

function isChecked(metadata: Json): boolean {
  return valueAt(metadata, CHECKED_KEY) === true;
}

/** The metadata to store beside a redacted message of a policy with secrets, so that readers show that message. */
export function markedAsChecked(message: string, metadata: JsonObject | null): JsonObject | null {
  const wouldBeWithheld = servedMessage(message, false, { typed: [], hasUnknown: true }) !== message;
  return wouldBeWithheld ? { ...metadata, [CHECKED_KEY]: true } : metadata;
}

/** It is too late to learn the unknown values, so a refusal that nobody has checked is withheld. */
export function servedMessage(message: string, checked: boolean, facts: SpecFacts | undefined): string {
  if (!facts) return message;
  const redacted = redactReport(message, { values: facts.typed, complete: true });
  return facts.hasUnknown && !checked && readsLikeRefusal(redacted) ? withholdReport(redacted) : redacted;
}

export function servedMetadata(metadata: Json, secrets: readonly string[] = []): Json {
  if (!isJsonObject(metadata)) return metadata;
  const own = without(metadata, CHECKED_KEY);
  return isChecked(metadata) && Object.keys(own).length === 0 ? null : redactJson(own, secrets);
}

export function servedText({ message, metadata }: EventText, facts: SpecFacts | undefined): EventText {
  return {
    message: servedMessage(message, isChecked(metadata), facts),
    metadata: servedMetadata(metadata, facts?.typed),
  };
}

export function servedSpec(spec: Json): Json {
  return isJsonObject(spec) ? redactJson(without(spec, SCRUBBED_KEY)) : spec;
}
