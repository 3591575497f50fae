// What the viewer has chosen. All of it lives in the URL.
import { choiceFields, parseChoice, type ControlsChoice } from './controls-tab/choice.js';
import { parseFilter, type MatrixFilter } from './filter.js';

export interface CellName {
  readonly cluster: string;
  readonly policy: string;
}

export const TABS = [
  { tab: 'fleet', label: 'Fleet' },
  { tab: 'rollouts', label: 'Rollouts' },
  { tab: 'controls', label: 'Controls' },
] as const;

export interface View extends MatrixFilter, ControlsChoice {
  readonly tab: (typeof TABS)[number]['tab'];
  readonly sort: 'worst' | 'name';
  readonly hours: number;
  readonly cell: CellName | undefined;
}

export const NO_FILTER: MatrixFilter = { q: '', policy: '', state: '', mark: '', label: '' };
export const RANGES = [
  { hours: 1, label: '1h', name: 'Last hour' },
  { hours: 24, label: '24h', name: 'Last 24 hours' },
  { hours: 168, label: '7d', name: 'Last 7 days' },
  { hours: 720, label: '30d', name: 'Last 30 days' },
] as const;
const DEFAULT_HOURS = 24;

export function parseView(query: URLSearchParams): View {
  const [, cluster, policy] = /^([^/]+)\/(.+)$/.exec(query.get('cell') ?? '') ?? [];
  return {
    ...parseFilter(query),
    ...parseChoice(query),
    tab: TABS.find(({ tab }) => tab === query.get('tab'))?.tab ?? 'fleet',
    sort: query.get('sort') === 'name' ? 'name' : 'worst',
    hours: RANGES.find(({ hours }) => String(hours) === query.get('hours'))?.hours ?? DEFAULT_HOURS,
    cell: cluster && policy ? { cluster, policy } : undefined,
  };
}

/** With its `?`, or empty. */
function queryOf(fields: Readonly<Record<string, string>>): string {
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== '')).toString();
  return query && `?${query.replaceAll('%2F', '/')}`;
}

export function filterQuery({ q, policy, state, mark, label }: MatrixFilter): string {
  return queryOf({ q, policy, state, mark, label });
}

export function viewQuery(view: View): string {
  const { tab, q, policy, state, mark, label, sort, hours, cell } = view;
  return queryOf({
    tab: tab === 'fleet' ? '' : tab,
    q,
    policy,
    state,
    mark,
    label,
    ...choiceFields(view),
    sort: sort === 'worst' ? '' : sort,
    hours: hours === DEFAULT_HOURS ? '' : String(hours),
    cell: cell ? `${cell.cluster}/${cell.policy}` : '',
  });
}
