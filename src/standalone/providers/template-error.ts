import type { Report } from './provider.js';

/** For a template that cannot be applied at all. */
export function templateError(cause: string): Report {
  return { compliance: 'NonCompliant', message: `template-error; ${cause}` };
}
