import { isTemplateErrorMessage } from '../../api/replica-status.js';
import { truncateBytes } from '../../runtime/event-recorder.js';
import type { Report } from './provider.js';

const MAX_MESSAGE_BYTES = 4096;
const CUT_MARK = '[truncated]';

export function truncated(message: string): string {
  if (Buffer.byteLength(message) <= MAX_MESSAGE_BYTES) return message;
  return truncateBytes(message, MAX_MESSAGE_BYTES - CUT_MARK.length) + CUT_MARK;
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
