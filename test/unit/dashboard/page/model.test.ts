import { describe, expect, it } from 'vitest';
import { percentTicks } from '../../../../src/dashboard/page/axes.js';
import { move } from '../../../../src/dashboard/page/cursor.js';
import { percent } from '../../../../src/dashboard/page/format.js';
import { LiveFleet } from '../../../../src/dashboard/page/live-fleet.js';
import { readSelector } from '../../../../src/dashboard/page/selector.js';
import { STATES } from '../../../../src/dashboard/page/states.js';
import { tableOf, type Row } from '../../../../src/dashboard/page/table.js';
import { totalsOf } from '../../../../src/dashboard/page/tally.js';
import { parseView, viewQuery } from '../../../../src/dashboard/page/view.js';
import { findChromium } from '../../../support/chromium.js';

const policy = (key: string, cells: string) => ({ key, cells, remediationAction: 'inform', disabled: false });
const fleet = {
  clusters: [
    { name: 'edge-10', labels: { env: 'prod', gpu: '' } },
    { name: 'edge-2', labels: { env: 'dev' } },
    { name: 'lab', labels: {} },
    { name: 'west', labels: { env: 'prod' } },
  ],
  policies: [
    { ...policy('a/audit', 'ccne'), marks: '1030' },
    { ...policy('b/quota', 'c.pe'), marks: '0400' },
  ],
};
const view = (query: string) => parseView(new URLSearchParams(query));
const rows = (query: string, held?: readonly Row[]) =>
  tableOf(fleet, view(query), held)
    .rows.map(({ name }) => name)
    .join(' ');

describe('the table', () => {
  it.each([
    ['', 'west lab edge-2 edge-10'],
    ['sort=name', 'edge-2 edge-10 lab west'],
    ['q=+EDGE', 'edge-2 edge-10'],
    ['q=.*', ''],
    ['state=np', 'lab'],
    ['state=.', 'edge-2'],
    ['state=n&policy=quota', ''],
    ['label=env=prod', 'west edge-10'],
    ['label=env!=prod', 'lab edge-2'],
    ['label=env=prod,+gpu', 'edge-10'],
    ['label=env=prod&label=gpu', 'edge-10'],
    ['label=constructor', ''],
    ['label=,env+==+prod,+,', 'west edge-10'],
    ['label=gpu=', 'edge-10'],
    ['label=env+in+(dev,prod),!gpu', 'west edge-2'],
    ['label=env+notin+(dev)', 'west lab edge-10'],
    ['label=env+in+(dev', ''],
    ['mark=held,exempt', 'lab edge-2 edge-10'],
    ['mark=held&state=n', 'lab'],
    ['mark=held&state=p', ''],
  ])('for "%s" has the rows "%s"', (query, expected) => expect(rows(query)).toBe(expected));

  it('keeps an order that is held, and puts new rows last', () => {
    expect(rows('', tableOf(fleet, view('q=edge')).rows)).toBe('edge-2 edge-10 west lab');
  });
});

it('counts on each button what pressing it would find', () => {
  expect(totalsOf(fleet, view('state=n&mark=held'))).toEqual({
    states: [1, 0, 0, 0, 1, 0],
    marks: [1, 1, 0, 0],
  });
});

it.each([
  ['a=b, env in (dev', `Cannot read "env in (dev": it ends too soon, expected ',' or ')'.`],
  ['env prod', `Cannot read "env prod": found 'prod', expected in, notin, =, ==, !=, >, <.`],
  ['env=pr*', 'Cannot read "env=pr*": the value "pr*" is not valid: a valid label must'],
  ['env:prod', 'Cannot read "env:prod": the key "env:prod" is not valid: name part must'],
])('says what is wrong with the selector %s', (text, problem) =>
  expect(readSelector(text).problem).toContain(problem),
);

it('keeps a view in the URL, and takes defaults for nonsense', () => {
  const query = '?q=a%26b&state=ne&mark=held&label=env%3Dprod&sort=name&hours=168&cell=lab/a/audit';
  expect(view(query).cell).toEqual({ cluster: 'lab', policy: 'a/audit' });
  expect(viewQuery(view(query))).toBe(query);
  expect(viewQuery(view('sort=up&hours=-1&cell=lab&state=7'))).toBe('');
});

it('applies the last change of a cell, and none from before a snapshot', () => {
  const live = new LiveFleet();
  live.accept({ kind: 'cells', cells: [[1, 0, 'n']] });
  live.accept({ kind: 'snapshot', user: 'u', ...fleet });
  live.accept({
    kind: 'cells',
    cells: [
      [0, 1, 'n'],
      [0, 1, 'w'],
    ],
  });
  expect(live.read()?.policies.map(({ cells }) => cells)).toEqual(['cwne', 'c.pe']);
});

it('keeps the cursor inside the grid', () => {
  const press = (key: string, far = false) =>
    move({ row: 5, column: 2 }, key, far, { rows: 20, columns: 3, page: 10 });
  expect(press('ArrowRight')).toEqual({ row: 5, column: 2 });
  expect(press('PageUp')).toEqual({ row: 0, column: 2 });
  expect(press('PageDown')).toEqual({ row: 15, column: 2 });
  expect(press('Home')).toEqual({ row: 5, column: 0 });
  expect(press('End', true)).toEqual({ row: 19, column: 2 });
  expect(press('Tab')).toBeUndefined();
});

it('gives each state its own glyph and label', () => {
  const states = Object.values(STATES);
  expect(new Set(states.flatMap(({ glyph, label }) => [glyph, label])).size).toBe(2 * states.length);
});

it('never rounds up to 100%, and keeps every share on the axis', () => {
  expect(percent(89_999, 90_000)).toBe('99.9%');
  for (let lowest = 0; lowest <= 100; lowest += 0.5) {
    expect(percentTicks(lowest)[0]).toSatisfy(
      (floor: number) => floor >= 0 && floor <= lowest && floor < 100,
    );
  }
});

it('says what to install when there is no browser', () => {
  expect(() => findChromium({ PATH: '' })).toThrow('apt-get install chromium');
});
