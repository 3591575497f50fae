import type { State } from '../../../history/report/model.js';
import { el } from '../dom.js';
import { MARK_LOOKS, STATES as CELL_LOOKS, type Look } from '../states.js';
import type { Counts } from './present.js';
import { STATES, totalOf } from './report-rules.js';

export const LOOKS: Readonly<Record<State, Look>> = {
  compliant: CELL_LOOKS.c,
  violating: { ...CELL_LOOKS.n, label: 'Violating' },
  pending: CELL_LOOKS.p,
  exempt: MARK_LOOKS.exempt,
  unknown: { label: 'Unknown', glyph: '?', tone: 'wait' },
};

/** It is hidden from screen readers, so the same figures must stand beside it as text. */
export function barOf(amounts: Counts): HTMLElement {
  const parts = STATES.filter((state) => amounts[state] > 0).map((state) => {
    const part = el('i', { 'data-tone': LOOKS[state].tone, 'data-state': state });
    part.style.flexGrow = String((100 * amounts[state]) / totalOf(amounts));
    return part;
  });
  return el('span', { class: 'bar', 'aria-hidden': 'true' }, ...parts);
}
