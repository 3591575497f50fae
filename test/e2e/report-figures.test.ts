import fc from 'fast-check';
import type pg from 'pg';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connect } from '../../src/history/database/connect.js';
import { migrate } from '../../src/history/database/migrate.js';
import { settingsFromUrl } from '../../src/history/database/url-settings.js';
import type { Report } from '../../src/history/report/model.js';
import { readReport } from '../../src/history/report/report.js';
import { NO_FILTER, type ReportRequest } from '../../src/history/report/request.js';
import { pruneBatch } from '../../src/history/store/retention.js';
import { usePostgres } from '../support/postgres.js';
import { lists, seedHistory, type SeededHistory, type SeededPeriod } from '../support/report-history.js';
import { expectedFigures, expectedViolations } from '../support/report-oracle.js';

const database = usePostgres();
let client: pg.Client;
beforeAll(async () => {
  ({ client } = await connect(settingsFromUrl(database.url)));
  await migrate(client);
  // A zone other than UTC shows any confusion of the two.
  await client.query("SET TIME ZONE INTERVAL '+05:30' HOUR TO MINUTE; SET jit = off");
});
afterAll(() => client.end());

const SLOT_MS = 120_000;
const SLOTS = 24;
const slot = (index: number) => Date.parse('2024-03-31T00:30:00Z') + index * SLOT_MS;
const iso = (ms: number) => new Date(ms).toISOString();

async function store(history: Partial<SeededHistory>) {
  await client.query(`DELETE FROM compliance_events; DELETE FROM compliance_latest;
    DELETE FROM compliance_periods; DELETE FROM compliance_pruned`);
  await seedHistory(client, history);
}

const report = (since: number, until: number, request: Partial<ReportRequest> = {}) =>
  readReport(client, {
    since: since * 1000,
    until: until * 1000,
    now: Date.now() * 1000,
    filter: NO_FILTER,
    limit: Infinity,
    withMessages: true,
    ...request,
  });

function outlineOf({ total, standards }: Report) {
  const rows = standards.flatMap((s) => [
    [[s.standard], s],
    ...s.categories.flatMap((c) => [
      [[s.standard, c.category], c],
      ...c.controls.map((k) => [[s.standard, c.category, k.control], k]),
    ]),
  ]);
  return [...(total.clusters > 0 ? [[[], total]] : []), ...rows].map(([path, row]) => [
    JSON.stringify(path),
    row,
  ]);
}

const figuresBy = (rows) =>
  Object.fromEntries(
    rows.map(([key, { seconds, clusters, violatingClusters, exemptClusters }]) => [
      key,
      { seconds, clusters, violatingClusters, exemptClusters },
    ]),
  );

const figuresOf = (given: Report) =>
  figuresBy([
    ...outlineOf(given),
    ...given.policies.map((row) => [`policy ${row.policy}`, row]),
    ...given.clusters.map((row) => [`cluster ${row.cluster}`, row]),
  ]);

async function figuresInSql(since: number, until: number) {
  await client.query(`SET compliance.since = '${iso(since)}'; SET compliance.until = '${iso(until)}'`);
  const { rows } = await client.query('SELECT * FROM compliance_report');
  return Object.fromEntries(
    rows.map((row) => [
      JSON.stringify([row.standard, row.category, row.control].filter((name) => name !== null)),
      {
        seconds: Object.fromEntries(
          ['compliant', 'violating', 'pending', 'exempt', 'unknown'].map((state) => [
            state,
            row[`${state}_seconds`],
          ]),
        ),
        clusters: Number(row.clusters),
        violatingClusters: Number(row.violating_clusters),
        exemptClusters: Number(row.exempt_clusters),
      },
    ]),
  );
}

const time = fc.integer({ min: 0, max: SLOTS }).map(slot);
const cluster = fc.constantFrom('a', 'b', 'c');
const policy = fc.constantFrom('x/one', 'x/two', 'y/one');
const classification = fc
  .tuple(
    fc.subarray(['NIST', 'CIS']),
    fc.subarray(['AC Access', 'CM Configuration', 'Other']),
    fc.subarray(['AC-6 Least Privilege', 'AC-60', 'CM-2', '1.1']),
  )
  .map((parts) => lists(...parts));
const event = fc.record({
  cluster,
  policy,
  template: fc.constantFrom('t', 'u'),
  compliance: fc.constantFrom(
    'Compliant',
    'Compliant',
    'NonCompliant',
    'NonCompliant',
    'Pending',
    'Disabled',
  ),
  time,
  lists: classification,
  claim: fc.constantFrom('unknown', 'claimed'),
  spec: fc.constantFrom({ version: 1 }, { version: 2 }),
});

/** The periods of one subject follow each other, and only the last can be open. */
const periodsOf = (
  subject: fc.Arbitrary<Partial<SeededPeriod>>,
  details: fc.Arbitrary<object> = fc.constant({}),
) =>
  fc
    .uniqueArray(fc.tuple(subject, fc.array(fc.tuple(time, details), { maxLength: 5 })), {
      selector: ([one]) => JSON.stringify(one),
      maxLength: 3,
    })
    .map((subjects) =>
      subjects.flatMap(([one, moments]) =>
        moments
          .toSorted(([left], [right]) => left - right)
          .flatMap(([start, detail], index, all) =>
            index % 2 === 0 ? [{ ...one, details: detail, start, end: all[index + 1]?.[0] }] : [],
          ),
      ),
    );
const kind = (name: SeededPeriod['kind']) => fc.constant(name);
const override = fc.record({
  effect: fc.constantFrom('Exempt', 'Exempt', 'Patch'),
  reason: fc.constant('why'),
});
const history = fc.record({
  events: fc.array(event, { maxLength: 50, size: 'max' }),
  periods: fc
    .tuple(
      periodsOf(
        fc.record({ kind: kind('Override'), cluster, policy, name: fc.constantFrom('o', 'p') }),
        override,
      )
        // An open override has an expiry, which nobody has noted.
        .map((all) =>
          all.map((p) =>
            p.end ? p : { ...p, details: { ...p.details, expiresAt: iso(p.start + 6 * SLOT_MS) } },
          ),
        ),
      periodsOf(fc.record({ kind: kind('Classification'), policy }), classification),
      periodsOf(fc.record({ kind: kind('NoReport'), cluster, policy })),
      periodsOf(fc.record({ kind: kind('Unreachable'), cluster })),
      fc.array(fc.tuple(time, fc.integer({ min: 0, max: SLOTS })), { maxLength: 3 }).map((runs) =>
        runs.map(([start, length], index) => ({
          kind: 'Recording',
          name: `${index}`,
          start,
          end: start + length * SLOT_MS,
        })),
      ),
    )
    .map((kinds) => kinds.flat()),
});
const span = fc
  .tuple(fc.integer({ min: -2, max: SLOTS - 4 }), fc.integer({ min: 1, max: SLOTS }))
  .map(([start, length]) => ({ since: slot(start), until: slot(start + length), slotMs: SLOT_MS }));
const RUNS = { seed: 20_261_231, numRuns: Number(process.env.REPORT_RUNS ?? 60) };

test('the command and the SQL view give the figures of an independent calculation', async () => {
  const seen = new Set<string>();
  const property = fc.asyncProperty(history, span, async (seeded, question) => {
    await store(seeded);
    const given = await report(question.since, question.until);
    const expected = expectedFigures(seeded, question);
    expect(figuresOf(given)).toEqual(expected);
    expect(await figuresInSql(question.since, question.until)).toEqual(
      Object.fromEntries(Object.entries(expected).filter(([key]) => key.startsWith('['))),
    );
    expect(
      given.violations
        .map(
          (v) =>
            `${v.cluster} ${v.policy} ${v.template} ${Date.parse(v.startedAt)} ${v.endedAt ? Date.parse(v.endedAt) : 'open'}`,
        )
        .sort(),
    ).toEqual(expectedViolations(seeded, question));
    for (const step of given.timeline.slice(0, 6)) {
      const [since, until] = [Date.parse(step.since), Date.parse(step.until)];
      const total = expectedFigures(seeded, { since, until, slotMs: Math.min(until - since, 60_000) })['[]'];
      expect(step.seconds).toEqual(
        total?.seconds ?? { compliant: 0, violating: 0, pending: 0, exempt: 0, unknown: 0 },
      );
    }
    for (const [state, seconds] of Object.entries(given.total.seconds)) if (seconds > 0) seen.add(state);
  });
  await fc.assert(property, RUNS);
  expect(seen.size).toBe(5);
});

test('a filter leaves the figures of what it names', async () => {
  const filters = fc.constantFrom(
    [{ controls: ['ac-6'] }, (path) => path[2] === 'AC-6 Least Privilege'],
    [
      { standards: ['CIS'], categories: ['CM'] },
      (path) => path[0] === 'CIS' && path[1] === 'CM Configuration',
    ],
    [{ policies: ['one'] }, (_, name) => name !== 'x/two'],
    [{ policies: ['x/one'], clusters: ['a', 'c'] }, (_, name, where) => name === 'x/one' && where !== 'b'],
  );
  const property = fc.asyncProperty(history, span, filters, async (seeded, question, [filter, allows]) => {
    await store(seeded);
    const given = await report(question.since, question.until, { filter: { ...NO_FILTER, ...filter } });
    expect(figuresOf(given)).toEqual(expectedFigures(seeded, { ...question, allows }));
    // Time in violation is never without a violation to account for it.
    for (const row of given.clusters.filter(({ seconds }) => seconds.violating > 0))
      expect(given.violations.map((one) => one.cluster)).toContain(row.cluster);
  });
  await fc.assert(property, RUNS);
});

test('retention changes no figure of the time that it keeps', async () => {
  const property = fc.asyncProperty(history, span, async (seeded, question) => {
    await store(seeded);
    await pruneBatch(client, question.since);
    const expected = expectedFigures(seeded, question);
    expect(figuresOf(await report(question.since, question.until))).toEqual(expected);
    expect(expected).toMatchObject(await figuresInSql(question.since, question.until));
  });
  await fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns / 2 });
});

const verdict = (compliance: string, index: number, rest = {}) => ({
  cluster: 'a',
  policy: 'x/one',
  template: 't',
  compliance,
  time: slot(index),
  lists: lists(),
  ...rest,
});

test('time whose events retention has deleted is unknown', async () => {
  await store({
    events: [
      verdict('Compliant', 0, { template: 'u' }),
      verdict('NonCompliant', 1),
      verdict('Compliant', 2),
      verdict('Pending', 8),
    ],
  });
  await pruneBatch(client, slot(5));
  const given = await report(slot(0), slot(10));
  expect(given.total.seconds).toMatchObject({ unknown: 600, compliant: 360, pending: 240 });
  expect(given.gaps).toMatchObject([{ cause: 'Pruned', cluster: null, seconds: 600 }]);
});

test('a cluster with more events than a page is read whole, also where a page ends among equal times', async () => {
  await store({ events: [verdict('Compliant', 0)] });
  await client.query(`
    INSERT INTO compliance_events (cluster_id, policy_id, parent_policy_id, compliance, message, timestamp, message_hash)
    SELECT cluster_id, policy_id, parent_policy_id, CASE WHEN n % 2 = 1 THEN 'NonCompliant' ELSE 'Compliant' END,
      n, timestamp + n / 7 * interval '1 millisecond', n
    FROM compliance_events, generate_series(1, 21000) n ORDER BY n`);
  const given = await report(slot(0), slot(1), { limit: 3 });
  expect(given.violationCount).toBe(10_500);
  expect(given.total.seconds.violating).toBe(1.5);
  expect(given.violations.map(({ seconds }) => seconds)).toEqual([0.001, 0.001, 0.001]);
  expect(given.notes).toContainEqual(expect.stringContaining('Of 10,500 violations, the 3'));
  await expect(report(slot(0), slot(1), { refuseAbove: 10_000 })).rejects.toThrow(
    'more than 10,000 violations',
  );
});

test('a reader sees only their clusters and policies, and only the reasons that they may read', async () => {
  const details = { effect: 'Exempt', reason: 'private' };
  await store({
    events: [
      verdict('NonCompliant', 0),
      verdict('NonCompliant', 0, { cluster: 'b' }),
      verdict('NonCompliant', 0, { policy: 'y/one', lists: lists(['hidden']) }),
    ],
    periods: [
      { kind: 'Override', cluster: 'a', policy: 'x/one', name: 'o', details, start: slot(1) },
      { kind: 'Override', cluster: 'a', policy: 'y/one', name: 'hidden', details, start: slot(1) },
      { kind: 'Unreachable', cluster: 'b', start: slot(1) },
    ],
  });
  const visibility = {
    cluster: (name) => name === 'a',
    policy: (key) => key === 'x/one',
    reason: () => false,
  };
  const given = await report(slot(0), slot(2), { visibility, withMessages: false });
  expect(given.violations).toMatchObject([{ cluster: 'a', policy: 'x/one', message: null }]);
  expect(given.exemptions).toMatchObject([{ override: 'o', clusters: ['a'], reason: null }]);
  expect(JSON.stringify(given)).not.toMatch(/hidden|private|y\/one|"b"/);
});

test('a policy with too many combinations is counted under none, in the view too', async () => {
  const many = (prefix: string) => Array.from({ length: 22 }, (_, index) => `${prefix}${index}`);
  await store({ events: [verdict('Compliant', 0, { lists: lists(many('s'), many('c'), many('k')) })] });
  const given = await report(slot(0), slot(1));
  expect(given.standards.map(({ standard }) => standard)).toEqual(['']);
  expect(given.notes).toContainEqual(expect.stringContaining('x/one names more than 10,000 combinations'));
  expect(await figuresInSql(slot(0), slot(1))).toEqual(figuresBy(outlineOf(given)));
});
