import { isTemplateErrorMessage } from '../../api/replica-status.js';
import type { Report } from './provider.js';

export function isTemplateError({ message }: Report): boolean {
  return isTemplateErrorMessage(message);
}

/** For a template that cannot be applied at all. */
export function templateError(cause: string): Report {
  return { compliance: 'NonCompliant', message: `template-error; ${cause}` };
}
