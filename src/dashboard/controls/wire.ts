// What the server and the page say to each other about controls. It has types only.
import type { Report } from '../../history/report/model.js';

/** A report's figures, without its lists. */
export interface Summary extends Pick<
  Report,
  'since' | 'until' | 'generatedAt' | 'notes' | 'total' | 'standards' | 'policies'
> {
  readonly kind: 'summary';
}

/** The answer to `GET api/controls`. */
export type PeriodAnswer = Summary | { readonly kind: 'no-database' } | { readonly kind: 'database-down' };
