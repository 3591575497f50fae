import { messageOf } from '../../../api/errors.js';
import { objectAt, type JsonObject } from '../../../api/json.js';
import { ApiError, hasStatus, isTooLarge } from '../../../kube/errors.js';
import { redactText } from '../../../templates/redact.js';
import { isCoreKind } from './wanted-object.js';

/** A shorter value is inside too many names by chance. */
const MIN_TELLING_LENGTH = 6;

/** The values that these objects hold, as far as they are Secrets. */
export function secretValuesOf(...objects: readonly (JsonObject | undefined)[]): string[] {
  return objects
    .filter((object) => object && isCoreKind(object, 'Secret'))
    .flatMap((secret) => ['data', 'stringData'].flatMap((key) => Object.values(objectAt(secret, key) ?? {})))
    .flatMap((value) => (value === undefined || typeof value === 'object' ? [] : [String(value)]));
}

/** A name or namespace as it may be shown: a template can make one out of a secret. */
export function shownName(name: string, secrets: readonly string[]): string {
  const tells = (secret: string): boolean =>
    secret === name || (secret.length >= MIN_TELLING_LENGTH && name.includes(secret));
  return name !== '' && secrets.some(tells) ? '[redacted]' : name;
}

/** The words of a refusal. Throws for any other error: a member that did not answer has said nothing. */
export function refusalText(error: unknown, secrets: readonly string[] = []): string {
  const text = secrets.length > 0 ? redactText(messageOf(error), secrets) : messageOf(error);
  // A `RangeError` is a name that no request path can hold.
  if (error instanceof RangeError || isTooLarge(error)) return text;
  if (!(error instanceof ApiError)) throw error;
  const { status, reason } = error;
  if (status >= 500 || hasStatus(error, 401, 408, 410, 429)) throw new ApiError(status, reason, text);
  return text;
}
