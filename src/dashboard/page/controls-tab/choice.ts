// What the viewer has chosen in the Controls tab, and what the server is asked for it.

export const PERIOD_DAYS: readonly number[] = [7, 30, 90];
const DEFAULT_DAYS = 30;
const DAY_MS = 86_400_000;

export interface ControlsChoice {
  /** The first words of standards' names, separated by commas. */
  readonly standard: string;
  /** The same for controls. */
  readonly control: string;
  /** The length of a period that ends now. It counts only where there are no dates. */
  readonly days: number;
  /** The period's first day in UTC, or empty. */
  readonly from: string;
  /** The period's last day in UTC, which is included, or empty. */
  readonly to: string;
}

function dateAt(ms: number): string {
  return new Date(ms).toISOString().slice(0, 'YYYY-MM-DD'.length);
}

/** `Date.parse` alone takes 31 February for a day in March. */
function dateOrEmpty(text: string | null): string {
  const ms = Date.parse(text ?? '');
  return !Number.isNaN(ms) && dateAt(ms) === text ? text : '';
}

export function parseChoice(query: URLSearchParams): ControlsChoice {
  return {
    standard: query.get('standard') ?? '',
    control: query.get('control') ?? '',
    days: PERIOD_DAYS.find((days) => String(days) === query.get('days')) ?? DEFAULT_DAYS,
    from: dateOrEmpty(query.get('from')),
    to: dateOrEmpty(query.get('to')),
  };
}

export function hasDates({ from, to }: ControlsChoice): boolean {
  return from !== '' || to !== '';
}

/** For the page's address. A field is empty where it has its default. */
export function choiceFields(choice: ControlsChoice): Record<keyof ControlsChoice, string> {
  const { standard, control, days, from, to } = choice;
  return { standard, control, days: hasDates(choice) || days === DEFAULT_DAYS ? '' : String(days), from, to };
}

/** The dates of so many days, of which today is the last. */
export function lastDays(days: number, nowMs: number): Pick<ControlsChoice, 'from' | 'to'> {
  return { from: dateAt(nowMs - (days - 1) * DAY_MS), to: dateAt(nowMs) };
}

export function namesIn(search: string): string[] {
  return search
    .split(',')
    .map((name) => name.trim())
    .filter((name) => name !== '');
}

/** The query of `api/controls` and of the downloads. Their `until` is the first moment after the period. */
export function reportQuery(choice: ControlsChoice): string {
  const { standard, control, days, from, to } = choice;
  const fields = {
    days: hasDates(choice) ? '' : String(days),
    since: from,
    until: to && dateAt(Date.parse(to) + DAY_MS),
    standard: namesIn(standard).join(','),
    control: namesIn(control).join(','),
  };
  return new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== '')).toString();
}
