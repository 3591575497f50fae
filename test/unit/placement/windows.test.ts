import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { withEnforcement, withoutEnforcement } from '../../../src/api/enforcement.js';
import { effectiveDefinition } from '../../../src/api/effective-definition.js';
import { canonicalJson } from '../../../src/api/json.js';
import { parseWindow } from '../../../src/api/maintenance-window.js';
import { parsePolicy } from '../../../src/api/policy.js';
import { formatTime } from '../../../src/api/time.js';
import { describeShut } from '../../../src/placement/windows/timetable.js';
import { WindowSet } from '../../../src/placement/windows/window-set.js';
import {
  firstPoliciesSince,
  isRecentlyJoined,
  windowEffectOf,
} from '../../../src/replicated-policy/decide/windows.js';
import { definition, templates } from '../../support/objects.js';

const HOUR = 3_600_000;
const ROOT = { namespace: 'policies', name: 'p' };
const NIGHTLY = { schedule: '0 2 * * *', duration: '2h', timeZone: 'Europe/Oslo' };
const at = (text) => Date.parse(`${text}Z`);

function timetableOf(specs, { annotations = {}, root = ROOT } = {}) {
  const windows = [specs]
    .flat()
    .map((spec, index) =>
      parseWindow({ metadata: { name: `w${index}` }, spec: { clusterSelector: {}, ...spec } }),
    );
  return new WindowSet(windows).timetableOf(
    { metadata: { name: 'c', labels: { site: 'shop' }, annotations } },
    root,
  );
}

/** The next few times for which the cluster is open, in UTC. */
function openings(specs, from, count, options?) {
  const timetable = timetableOf(specs, options);
  let time = at(from);
  return Array.from({ length: count }, () => {
    const start = timetable.next('open', time);
    time = timetable.next('shut', start);
    return `${formatTime(start).slice(5, 16)} ${formatTime(time).slice(11, 16)}`;
  });
}

describe('daylight saving time', () => {
  test('a start that the clocks skip comes when they have gone forward, and lasts as long as ever', () => {
    expect(openings(NIGHTLY, '2027-03-27T00:00', 3)).toEqual([
      '03-27T01:00 03:00',
      '03-28T01:00 03:00',
      '03-29T00:00 02:00',
    ]);
    expect(openings({ ...NIGHTLY, schedule: '30 2 * * *' }, '2027-03-28T00:00', 2)).toEqual([
      '03-28T01:00 03:00',
      '03-29T00:30 02:30',
    ]);
  });

  test('a start that the clocks repeat comes once', () => {
    expect(openings({ ...NIGHTLY, duration: '30m' }, '2027-10-30T00:00', 3)).toEqual([
      '10-30T00:00 00:30',
      '10-31T00:00 00:30',
      '11-01T01:00 01:30',
    ]);
  });

  test('a period across a change lasts its duration', () => {
    const late = { ...NIGHTLY, schedule: '0 23 * * 6', duration: '6h' };
    expect(openings(late, '2027-03-27T00:00', 1)).toEqual(['03-27T22:00 04:00']);
    expect(openings(late, '2027-10-30T00:00', 1)).toEqual(['10-30T21:00 03:00']);
  });

  test('a process that starts at any time around a change agrees with one that ran through it', () => {
    const changes = [
      ['Europe/Oslo', '2027-03-28T01:00'],
      ['Europe/Oslo', '2027-10-31T01:00'],
      ['America/New_York', '2027-11-07T06:00'],
      ['Australia/Lord_Howe', '2027-04-03T15:00'],
    ];
    const schedules = fc.constantFrom('0 2 * * *', '30 2 * * *', '45 1 * * *', '*/20 1-3 * * *', '0 * * * *');
    fc.assert(
      fc.property(
        fc.constantFrom(...changes),
        schedules,
        fc.constantFrom('10m', '50m', '2h'),
        fc.integer({ min: -240, max: 240 }),
        ([timeZone, change], schedule, duration, minutes) => {
          const [spec, time] = [{ schedule, duration, timeZone }, at(change) + minutes * 60_000];
          const [{ periods }] = timetableOf(spec).rules;
          let span = periods(at(change) - 24 * HOUR);
          while (span.until <= time) span = periods(span.until);
          expect(timetableOf(spec).shutAt(time) === undefined).toBe(span.isInPeriod);
        },
      ),
      { seed: 1, numRuns: 150 },
    );
  });
});

describe('a timetable', () => {
  const FREEZE = {
    action: 'Deny',
    start: '2027-01-04T00:00:00',
    end: '2027-01-06T02:30',
    timeZone: 'Europe/Oslo',
  };

  test('is open from a start, and shut from an end', () => {
    const timetable = timetableOf(NIGHTLY);
    const times = [
      at('2027-01-04T01:00') - 1,
      at('2027-01-04T01:00'),
      at('2027-01-04T03:00') - 1,
      at('2027-01-04T03:00'),
    ];
    expect(times.map((time) => timetable.shutAt(time) === undefined)).toEqual([false, true, true, false]);
  });

  test('joins windows, and takes a freeze out of them', () => {
    const noon = { schedule: '0 12 * * 0', duration: '1h' };
    expect(openings([NIGHTLY, noon, FREEZE], '2027-01-03T00:00', 3)).toEqual([
      '01-03T01:00 03:00',
      '01-03T12:00 13:00',
      '01-06T01:30 03:00',
    ]);
    expect(describeShut(timetableOf([NIGHTLY, FREEZE]).shutAt(at('2027-01-04T02:00')))).toBe(
      'the MaintenanceWindow w1 is freezing the cluster, and the next opening is at 2027-01-06T01:30:00Z',
    );
    expect(timetableOf(FREEZE).shutAt(at('2027-01-01T12:00'))).toBeUndefined();
  });

  test('reads a time with a space in place of the T', () => {
    const period = { start: '2027-01-04 02:00', end: '2027-01-04 03:00:00Z', timeZone: 'Europe/Oslo' };
    expect(openings(period, '2027-01-01T00:00', 1)).toEqual(['01-04T01:00 03:00']);
  });

  test('finds the end of periods that overlap', () => {
    const weekend = { action: 'Deny', schedule: '* * * * 6,0', duration: '1h' };
    expect(timetableOf(weekend).shutAt(at('2027-01-02T00:30')).opensAt).toBe(at('2027-01-04T00:59'));
  });

  test('finds the opening after a long freeze, however often a window opens during it', () => {
    const specs = [
      { schedule: '*/2 * * * *', duration: '40s' },
      { ...FREEZE, end: '2027-06-01T00:01:00Z' },
    ];
    expect(timetableOf(specs).shutAt(at('2027-01-04T12:00')).opensAt).toBe(at('2027-06-01T00:02'));
  });

  test('has no opening after its only period', () => {
    const shut = timetableOf({ start: '2020-01-01T00:00:00Z', end: '2020-01-02T00:00:00+01:00' }).shutAt(
      at('2027-01-01T00:00'),
    );
    expect(describeShut(shut)).toBe('the MaintenanceWindow w0 is shut, and no opening is in sight');
  });

  test('counts only open time towards a deadline', () => {
    const timetable = timetableOf(NIGHTLY);
    expect(timetable.afterOpenTime(at('2027-01-04T02:30'), HOUR / 4)).toBe(at('2027-01-04T02:45'));
    expect(timetable.afterOpenTime(at('2027-01-04T02:30'), 3 * HOUR)).toBe(at('2027-01-06T01:30'));
    expect(timetable.afterOpenTime(at('2027-01-04T12:00'), 0)).toBe(at('2027-01-05T01:00'));
  });

  test('lets an urgent policy through the windows that name it, until its time is up', () => {
    const urgentPolicies = [{ ...ROOT, until: '2027-01-04T13:00:00Z' }];
    const cause = (specs, time, root?) => timetableOf(specs, { root }).shutAt(at(time))?.cause;
    const both = [
      { ...NIGHTLY, urgentPolicies },
      { ...FREEZE, urgentPolicies },
    ];
    expect(cause(both, '2027-01-04T12:00')).toBeUndefined();
    expect(cause(both, '2027-01-04T13:00')).toBe('Freeze');
    expect(cause(both, '2027-01-04T12:00', { ...ROOT, namespace: 'other' })).toBe('Freeze');
    expect(cause([both[0], FREEZE], '2027-01-04T12:00')).toBe('Freeze');
    expect(cause([NIGHTLY, both[1]], '2027-01-04T12:00')).toBe('Outside');
  });

  test("takes the zone from the cluster's annotation, and else from the window", () => {
    const spec = { ...NIGHTLY, timeZoneAnnotation: 'zone' };
    expect(openings(spec, '2027-01-04T00:00', 1, { annotations: { zone: 'Asia/Tokyo' } })).toEqual([
      '01-04T17:00 19:00',
    ]);
    expect(openings(spec, '2027-01-04T00:00', 1)).toEqual(['01-04T01:00 03:00']);
  });

  test('does not exist for a cluster that no window selects', () => {
    expect(timetableOf({ ...NIGHTLY, clusterSelector: { matchLabels: { site: 'depot' } } })).toBeUndefined();
  });

  test.each([
    [{ schedule: '0 2 * *' }, 'schedule is not a cron expression'],
    [{ schedule: '0 0 2 * * *' }, 'schedule is not a cron expression'],
    [{ schedule: '2027-01-01T00:00:00' }, 'schedule is not a cron expression'],
    [{ schedule: '0 2 30 2 *' }, 'a day that never comes'],
    [{ duration: '0s' }, 'duration is not a length of time'],
    [{ duration: undefined }, 'either schedule and duration, or start and end'],
    [{ timeZone: 'CST' }, 'CST is ambiguous'],
    [{ timeZone: 'Europe/Olso' }, '"Europe/Olso" is not a time zone'],
    [{ timeZone: undefined, timeZoneAnnotation: 'zone' }, 'lacks the annotation zone'],
    [{ action: 'Maybe' }, 'action'],
    [{ clusterSelector: { matchLabels: { 'no such key': 'x' } } }, 'selecting every cluster'],
    [
      { schedule: undefined, duration: undefined, start: '2027-02-30T00:00', end: '2027-03-04T00:00' },
      'start is not a time',
    ],
    [
      { schedule: undefined, duration: undefined, start: '2027-01-01T00:00', end: '2027-01-04' },
      'end is not a time',
    ],
    [
      { schedule: undefined, duration: undefined, start: '2027-01-04T00:00', end: '2027-01-01T00:00' },
      'later than start',
    ],
  ])('is shut by %j, though another window is open', (fields, cause) => {
    const shut = timetableOf([{ ...NIGHTLY, ...fields }, NIGHTLY]).shutAt(at('2027-01-04T02:00'));
    expect(shut).toMatchObject({
      cause: 'Invalid',
      errorMessage: expect.stringContaining(cause),
      opensAt: undefined,
    });
  });
});

describe('suspending enforcement', () => {
  const constraint = (enforcementAction) => ({
    apiVersion: 'constraints.gatekeeper.sh/v1beta1',
    kind: 'K',
    metadata: { name: 'k' },
    spec: { enforcementAction },
  });
  const action = fc.constantFrom(undefined, 'inform', 'enforce', 'Enforce');
  const template = fc.oneof(
    fc.oneof(action, fc.constant('InformOnly')).map((remediationAction) => definition({ remediationAction })),
    fc.constantFrom(undefined, 'deny', 'dryrun').map(constraint),
  );
  const actionsOf = ({ spec }, field) =>
    spec['policy-templates'].map(
      ({ objectDefinition }) => effectiveDefinition(objectDefinition, spec.remediationAction).spec[field],
    );

  test('repairs nothing, leaves admission as it was, and can be undone from the replica alone', () => {
    fc.assert(
      fc.property(
        action,
        fc.array(template, { minLength: 1, maxLength: 4 }),
        (remediationAction, definitions) => {
          const replica = parsePolicy({
            metadata: { name: 'p', annotations: {} },
            spec: { remediationAction, ...templates(...definitions) },
          });
          const suspended = withoutEnforcement(replica);
          expect(actionsOf(suspended, 'remediationAction').join()).not.toMatch(/enforce/i);
          expect(actionsOf(suspended, 'enforcementAction')).toEqual(actionsOf(replica, 'enforcementAction'));
          expect(canonicalJson(withEnforcement(JSON.parse(JSON.stringify(suspended))))).toBe(
            canonicalJson(replica),
          );
        },
      ),
      { seed: 1, numRuns: 300 },
    );
  });

  test('waits ten minutes for what has passed the shut window', () => {
    const now = at('2027-01-04T12:00');
    const shut = timetableOf({ ...NIGHTLY, enforcement: 'InWindow' }).shutAt(now);
    const [recent, old] = ['2027-01-04T11:51:00Z', '2027-01-04T11:50:00Z'];
    expect(windowEffectOf(shut, { firstAt: recent }, now)).toEqual({
      isSuspended: false,
      firstAt: recent,
      until: now + 60_000,
    });
    expect(windowEffectOf(shut, { receipt: { at: recent, restored: true } }, now).isSuspended).toBe(false);
    expect(windowEffectOf(shut, { firstAt: old, receipt: { at: recent } }, now)).toEqual({
      isSuspended: true,
    });
  });
});

test('a cluster is new for a day after it joins, and until ten minutes after its first policy', () => {
  const now = at('2027-01-04T12:00');
  const metadata = { creationTimestamp: '2027-01-03T12:00:00Z' };
  const conditions = [
    { type: 'ManagedClusterJoined', status: 'True', lastTransitionTime: '2027-01-04T11:00:00Z' },
  ];
  expect(isRecentlyJoined({ metadata }, now)).toBe(false);
  expect(isRecentlyJoined({ metadata, status: { conditions } }, now)).toBe(true);
  expect(firstPoliciesSince([], now)).toBe('2027-01-04T12:00:00Z');
  expect(firstPoliciesSince([{ firstAt: '2027-01-04T11:51:00Z' }], now)).toBe('2027-01-04T11:51:00Z');
  expect(firstPoliciesSince([{ firstAt: '2027-01-04T11:50:00Z' }, undefined], now)).toBeUndefined();
});
