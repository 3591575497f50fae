import { isTemplateErrorMessage } from '../../api/replica-status.js';
import { truncateBytes } from '../../runtime/event-recorder.js';
import type { Report } from './provider.js';

export const MAX_MESSAGE_BYTES = 4096;
const CUT_MARK = '[truncated]';

export function truncated(message: string, maxBytes = MAX_MESSAGE_BYTES): string {
  if (Buffer.byteLength(message) <= maxBytes) return message;
  return truncateBytes(message, maxBytes - CUT_MARK.length) + CUT_MARK;
}

/**
 * Joins as many whole items as fit in about `maxBytes`, and at least one, and counts the rest. `total` includes
 * those that the caller does not have.
 */
export function joinWithin(
  items: readonly string[],
  separator: string,
  maxBytes: number,
  total = items.length,
): string {
  let bytes = 0;
  const firstOver = items.findIndex((item) => (bytes += Buffer.byteLength(item + separator)) > maxBytes);
  const shown = firstOver < 0 ? items : items.slice(0, Math.max(firstOver, 1));
  return [...shown, ...(total > shown.length ? [`and ${total - shown.length} more`] : [])].join(separator);
}

export function isTemplateError({ message }: Report): boolean {
  return isTemplateErrorMessage(message);
}

/** For a template that cannot be applied at all. */
export function templateError(cause: string): Report {
  return { compliance: 'NonCompliant', message: `template-error; ${cause}` };
}

/** For a template whose name is taken. Without an owner, no policy made what has it. */
export function nameClash(kind: string, name: string, owner: string | undefined): Report {
  const where = owner ? `in policy ${owner}` : 'outside of a Policy';
  return templateError(
    `Template name must be unique. Policy template with kind: ${kind} name: ${name} already exists ${where}`,
  );
}
