import type { TemplateOptions } from '../../../templates/environment.js';
import type { Place } from '../finding.js';

/** The operator's defaults. */
export const OPTIONS: TemplateOptions = { denylist: [] };

/** A call in a parsed hub template, whether or not a render reaches it. */
export interface Call {
  readonly name: string;
  /** Those that are not string literals are `undefined`. */
  readonly args: readonly (string | undefined)[];
}

/** One action. Its calls include those in its arguments. */
export interface Action {
  readonly calls: readonly Call[];
  /** It is neither a condition nor an assignment. */
  readonly prints: boolean;
  /** The names of the fields that it selects. */
  readonly fields: readonly string[];
  readonly place: () => Place;
}

export type Uses = Pick<Action, 'calls' | 'fields'>;

export function merged(uses: readonly Partial<Uses>[]): Uses {
  return {
    calls: uses.flatMap(({ calls = [] }) => calls),
    fields: uses.flatMap(({ fields = [] }) => fields),
  };
}
