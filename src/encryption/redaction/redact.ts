import { CIPHERTEXT } from '../../api/ciphertext.js';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../api/json.js';
import { finish, type Resumable } from '../../runtime/resumable.js';
import { hideSpans, REDACTED } from './hide.js';
import { SpellingSearch, type Span } from './search.js';
import { lineSpellingsOf, spellingsOf } from './spellings.js';
import { isSecretData, typedPartsOf, typedSecretsOf } from './typed-secrets.js';

export { REDACTED, typedSecretsOf };

/** Outside its Secret, a shorter typed value is more likely an ordinary setting than a copy. */
const MIN_COPY_LENGTH = 8;
const SECRETS_PER_PIECE = 500;

const messageSearches = new WeakMap<readonly string[], SpellingSearch>();

/** Builds the search for these secrets in pieces, so that `redactText` need not do that in one. */
export function* prepareRedaction(secrets: readonly string[]): Resumable<SpellingSearch> {
  const known = messageSearches.get(secrets);
  if (known) return known;
  const search = new SpellingSearch();
  for (const [index, secret] of secrets.entries()) {
    search.include([...spellingsOf(secret), ...lineSpellingsOf(secret)]);
    if ((index + 1) % SECRETS_PER_PIECE === 0) yield;
  }
  messageSearches.set(secrets, search);
  return search;
}

function messageSearchOf(secrets: readonly string[]): SpellingSearch {
  return finish(prepareRedaction(secrets));
}

function* spansIn(message: string, secrets: readonly string[]): Generator<Span> {
  if (secrets.length === 0) return;
  const search = messageSearchOf(secrets);
  yield* search.find(message);
  yield* search.findCut(message);
}

/**
 * Hides the secrets in a message, in every spelling, also where a truncation has cut through one. The list must
 * not change between calls, since what is worked out from it is kept.
 */
export function redactText(message: string, secrets: readonly string[]): string {
  return hideSpans(message, spansIn(message, secrets));
}

/** The first `length` characters of a message, without any part of a secret that reaches past them. */
export function redactStart(message: string, secrets: readonly string[], length: number): string {
  return hideSpans(message.slice(0, length), spansIn(message.slice(0, 2 * length), secrets));
}

/** A name or namespace as it may be shown: a template can make one out of a secret. */
export function redactName(name: string, secrets: readonly string[]): string {
  return secrets.length === 0 || messageSearchOf(secrets).find(name).next().done ? name : REDACTED;
}

/** Finds, in the strings of a document, looked-up values and the copies of typed ones. */
export function documentSearchOf(lookedUp: readonly string[], typed: readonly string[]): SpellingSearch {
  const copies = typed.flatMap(spellingsOf).filter((spelling) => spelling.length >= MIN_COPY_LENGTH);
  return new SpellingSearch([...lookedUp.flatMap(spellingsOf), ...copies]);
}

/**
 * Hides ciphertext, the data of each Secret in the document, copies of that data, and the given secrets.
 * Redacting the result again changes nothing.
 */
export function redactJson(document: JsonObject, secrets: readonly string[] = []): JsonObject {
  const search = documentSearchOf(secrets, typedSecretsOf(document));
  // A key is never hidden as a copy: a placeholder password is often just the word `password`.
  const keySearch = documentSearchOf(secrets, []);
  const redactString = (text: string, inData: boolean, spellings = search): string => {
    const withoutTyped = hideSpans(text, typedPartsOf(text, inData)?.spans ?? []);
    const clear = withoutTyped.replace(CIPHERTEXT, REDACTED);
    return hideSpans(clear, spellings.find(clear));
  };
  const redactObject = (object: JsonObject, inData: boolean): JsonObject =>
    Object.fromEntries(
      Object.entries(object).map(([key, member]) => [
        redactString(key, false, keySearch),
        member === undefined ? member : redact(member, inData || isSecretData(object, key)),
      ]),
    );
  const redact = (value: Json, inData: boolean): Json => {
    if (typeof value === 'string') return redactString(value, inData);
    if (isJsonArray(value)) return value.map((item) => redact(item, inData));
    if (isJsonObject(value)) return redactObject(value, inData);
    return inData && value !== null ? REDACTED : value;
  };
  return redactObject(document, false);
}
