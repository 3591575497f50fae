import { redactStart } from '../encryption/redaction/redact.js';
import { toText } from './go/values/bytes.js';
import { LIMITS } from './limits.js';
import { LimitError, type TemplateError } from './template-error.js';

/** The only way in which a template error becomes text. It shortens the reason, and hides the secrets in it. */
export function describeError(error: TemplateError, secrets: readonly string[] = []): string {
  const { reason } = error;
  const trail = error.trail.map((place) => place.slice(0, LIMITS.messageBytes));
  const { length } = toText(reason.slice(0, LIMITS.messageBytes));
  const shown = redactStart(toText(reason), error instanceof LimitError ? [] : secrets, length);
  return [...trail, reason.length > LIMITS.messageBytes ? `${shown}...` : shown].join(': ');
}
