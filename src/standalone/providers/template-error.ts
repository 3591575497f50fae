import type { Report } from './provider.js';

export function isTemplateError({ message }: Report): boolean {
  return /^(NonCompliant; )?template-error; /.test(message);
}

/** For a template that cannot be applied at all. */
export function templateError(cause: string): Report {
  return { compliance: 'NonCompliant', message: `template-error; ${cause}` };
}
