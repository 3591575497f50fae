import { LIMITS } from './limits.js';
import { spellingsOfAll } from './secrets.js';
import { LimitError, type TemplateError } from './template-error.js';
import { toBytes, toText, type Bytes } from './values/bytes.js';

/** Shortens a message and hides the secrets in it, also those that overlap or that the cut goes through. */
function redact(message: Bytes, secrets: Iterable<Bytes>): Bytes {
  const length = Math.min(message.length, LIMITS.messageBytes);
  const hidden = new Uint8Array(length);
  for (const spelling of secrets) {
    const secret = spelling.slice(0, LIMITS.messageBytes);
    if (secret === '') continue;
    const reach = message.slice(0, length + secret.length - 1);
    for (let at = reach.indexOf(secret); at >= 0; at = reach.indexOf(secret, at + 1)) {
      hidden.fill(1, at, at + secret.length);
    }
  }
  let result = '';
  for (let at = 0; at < length; at++) {
    if (hidden[at] === 0) result += message.charAt(at);
    else if (hidden[at - 1] !== 1) result += '[redacted]';
  }
  return length < message.length ? `${result}...` : result;
}

/** The only way in which a template error becomes text. */
export function describeError(error: TemplateError, secrets: Iterable<Bytes> = []): string {
  const trail = error.trail.map((place) => place.slice(0, LIMITS.messageBytes));
  return [...trail, toText(redact(error.reason, error instanceof LimitError ? [] : secrets))].join(': ');
}

/** For a message from elsewhere that may quote a rendered definition, as an admission webhook's can. */
export function redactText(message: string, secrets: readonly string[]): string {
  return toText(redact(toBytes(message), spellingsOfAll(secrets.map(toBytes))));
}
