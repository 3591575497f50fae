import { messageOf } from '../../../api/errors.js';
import { redactText } from '../../../encryption/redaction/redact.js';
import { ApiError } from '../../../kube/errors.js';
import { isRefusal } from '../../member-cache/outage.js';

/** The words of a refusal. Throws for any other error: a member that did not answer has said nothing. */
export function refusalText(error: unknown, secrets: readonly string[] = []): string {
  const text = redactText(messageOf(error), secrets);
  // A `RangeError` is a name that no request path can hold.
  if (error instanceof RangeError || isRefusal(error)) return text;
  throw error instanceof ApiError ? new ApiError(error.status, error.reason, text) : error;
}
