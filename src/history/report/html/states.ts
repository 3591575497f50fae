// How the five states are drawn. It is all SVG, which prints even where backgrounds do not.
import type { Seconds, State } from '../model.js';
import { percentOf, STATES, totalOf } from '../wording.js';
import { markup, type Markup } from './markup.js';

export const STATE_NAMES: Readonly<Record<State, string>> = {
  compliant: 'Compliant',
  violating: 'Violating',
  pending: 'Pending',
  exempt: 'Exempt',
  unknown: 'Unknown',
};

/** In greyscale, compliant is light and violating is dark. Each of the other states has a pattern. */
export const PATTERNS = markup`<svg class="patterns" aria-hidden="true"><defs>
  <pattern id="pending-fill" width="4" height="3" patternUnits="userSpaceOnUse">
    <rect width="4" height="3"/><path d="M0 1h4v1H0z"/></pattern>
  <pattern id="exempt-fill" width="4" height="4" patternUnits="userSpaceOnUse">
    <rect width="4" height="4"/><circle cx="2" cy="2" r="1"/></pattern>
  <pattern id="unknown-fill" width="4" height="4" patternUnits="userSpaceOnUse">
    <rect width="4" height="4"/><path d="M0 0h.8L0 .8zM4 0v.8L.8 4H0v-.8L3.2 0zM4 4h-.8l.8-.8z"/></pattern>
</defs></svg>`;

/** A share from 0 to 1 as an SVG length. Drawings have no `viewBox`, so their text and patterns never stretch. */
export const length = (share: number): string => `${Number((100 * share).toFixed(3))}%`;

export function swatch(state: State): Markup {
  return markup`<svg class="swatch" aria-hidden="true"><rect class="${state}" width="100%" height="100%"/></svg>`;
}

export function sharesText(seconds: Seconds): string {
  const present = STATES.filter((state) => seconds[state] > 0);
  return present.map((state) => `${percentOf(seconds, state)} ${state}`).join(', ') || 'nothing in scope';
}

/** The part of a bar that any state with some time gets, so that a short violation can still be seen. */
const LEAST_WIDTH = 0.015;

/** It is hidden from screen readers, because the same shares always stand beside it as text. */
export function bar(seconds: Seconds): Markup {
  const widths = STATES.filter((state) => seconds[state] > 0).map(
    (state) => [state, Math.max(seconds[state] / totalOf(seconds), LEAST_WIDTH)] as const,
  );
  const whole = widths.reduce((sum, [, width]) => sum + width, 0);
  let end = 0;
  const parts = widths.map(([state, width]) => {
    const start = end;
    end += width / whole;
    return markup`<rect class="${state}" x="${length(start)}" width="${length(end - start)}" height="100%"/>`;
  });
  return markup`<svg class="bar" aria-hidden="true">${parts}</svg>`;
}
