import { messageOf } from '../../../api/errors.js';
import { ApiError, hasStatus, isTooLarge } from '../../../kube/errors.js';
import { redactText } from '../../../redaction/redact.js';

/** The words of a refusal. Throws for any other error: a member that did not answer has said nothing. */
export function refusalText(error: unknown, secrets: readonly string[] = []): string {
  const text = redactText(messageOf(error), secrets);
  // A `RangeError` is a name that no request path can hold.
  if (error instanceof RangeError || isTooLarge(error)) return text;
  if (!(error instanceof ApiError)) throw error;
  const { status, reason } = error;
  if (status >= 500 || hasStatus(error, 401, 408, 410, 429)) throw new ApiError(status, reason, text);
  return text;
}
