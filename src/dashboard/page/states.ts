import type { Explanation } from '../../inspect/explain/explanation.js';
import type { CellState, Mark } from '../fleet/wire.js';

export interface Look {
  readonly label: string;
  readonly glyph: string;
  /** A colour scheme in base.css. */
  readonly tone: 'bad' | 'fault' | 'warn' | 'wait' | 'good' | 'none';
}

interface State extends Look {
  readonly outcome: Explanation['outcome'];
  /** Whether someone has to act. */
  readonly failing?: true;
}

/** Worst first: the order of the legend, of the bars, and of sorting. */
export const STATES: Readonly<Record<CellState, State>> = {
  n: { label: 'Violation', glyph: '✕', tone: 'bad', outcome: 'violation', failing: true },
  e: { label: 'Delivery failure', glyph: '!', tone: 'fault', outcome: 'delivery-failure', failing: true },
  p: { label: 'Pending', glyph: '◐', tone: 'warn', outcome: 'pending' },
  w: { label: 'Awaiting report', glyph: '○', tone: 'wait', outcome: 'awaiting' },
  c: { label: 'Compliant', glyph: '✓', tone: 'good', outcome: 'compliant' },
  '.': { label: 'Not placed', glyph: '·', tone: 'none', outcome: 'not-placed' },
};

export const MARK_LOOKS: Readonly<Record<Mark, Look>> = {
  held: { label: 'Held', glyph: '‖', tone: 'warn' },
  'rolled-back': { label: 'Rolled back', glyph: '↶', tone: 'warn' },
  exempt: { label: 'Exempt', glyph: '⊘', tone: 'wait' },
  unreachable: { label: 'Unreachable', glyph: '↯', tone: 'wait' },
};

const BY_LETTER = new Map(Object.entries(STATES));
const BY_COMPLIANCE = new Map([
  ['Compliant', STATES.c],
  ['NonCompliant', STATES.n],
  ['Pending', STATES.p],
]);

export const LETTERS: readonly string[] = [...BY_LETTER.keys()];

export function stateOf(letter: string | undefined): State {
  return BY_LETTER.get(letter ?? '.') ?? STATES.w;
}

/** The state's glyph and label, followed by those of the marks. An exemption says more than "not placed". */
export function lookOfCell(letter: string, marks: readonly Mark[]): Look {
  if (letter === '.' && marks.includes('exempt')) return { ...MARK_LOOKS.exempt, tone: 'none' };
  const [state, looks] = [stateOf(letter), marks.map((mark) => MARK_LOOKS[mark])];
  // Every rolled-back cell is held, so a small cell spends no glyph on that.
  const shown = marks.includes('rolled-back') ? looks.filter((look) => look !== MARK_LOOKS.held) : looks;
  return {
    tone: state.tone,
    glyph: [state, ...shown].map(({ glyph }) => glyph).join(''),
    label: [state.label, ...shown.map(({ label }) => label.toLowerCase())].join(', '),
  };
}

export function stateOfOutcome(outcome: Explanation['outcome']): State {
  return Object.values(STATES).find((state) => state.outcome === outcome) ?? STATES.w;
}

export function lookOfCompliance(compliance: string | undefined): Look {
  if (compliance === undefined) return STATES.w;
  return BY_COMPLIANCE.get(compliance) ?? { ...STATES['.'], label: compliance };
}
