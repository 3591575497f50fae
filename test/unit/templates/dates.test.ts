import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { Duration } from '../../../src/templates/go/time/duration.js';
import { GoTime } from '../../../src/templates/go/time/go-time.js';
import { fixedZone, localZone, UTC } from '../../../src/templates/go/time/zone.js';
import { Budget } from '../../../src/templates/limits.js';
import { LimitError } from '../../../src/templates/template-error.js';
import { errorOf, hub, valueOf } from './harness.js';

const NOW = Date.UTC(2024, 1, 29, 23, 30, 5);
const evaluate = (expression: string) => valueOf(hub(`=«${expression}»`), { now: () => NOW });

beforeEach(() => void vi.stubEnv('TZ', 'UTC'));
afterEach(() => void vi.unstubAllEnvs());

describe('formatting', () => {
  it.each([
    [
      'Monday January 2 3:04PM .000 -07:00 MST',
      1700000000,
      'Asia/Tokyo',
      'Wednesday November 15 7:13AM .000 +09:00 JST',
    ],
    ['_2|__2|002|_2006|Janx|Month|05.999|Z07:00', 86400, 'UTC', ' 2|  2|002|_1970|Janx|Month|00|Z'],
    ['02 Jan 06 2006', -114355153000, 'UTC', '25 Mar 54 -1654'],
    ['15:04 MST', 1752500000, 'Europe/Jersey', '14:33 BST'],
    ['15:04 MST', 1752500000, 'Europe/Minsk', '16:33 +03'],
    ['15:04 MST', 1752500000, 'Asia/Kathmandu', '19:18 +0545'],
    ['-07 MST', 1332186331, 'Europe/Moscow', '+04 MSK'],
    ['MST', 0, 'asia/tokyo', 'UTC'],
    ['MST', 0, 'PST', 'UTC'],
    ['MST', 0, 'No/Where', 'UTC'],
  ])('writes %s at %d in %s', async (layout, seconds, zone, text) => {
    expect(await evaluate(`dateInZone "${layout}" ${seconds} "${zone}"`)).toBe(`=${text}`);
  });

  it('takes anything but a time or an integer as now', async () => {
    expect(await evaluate('htmlDate "1999-01-01"')).toBe('=2024-02-29');
  });
});

describe('parsing', () => {
  it.each([
    [
      'UTC',
      '2006-01-02T15:04:05Z07:00',
      '2024-02-29T23:30:05.25+05:30',
      '2024-02-29 23:30:05.25 +0530 +0530',
    ],
    ['UTC', '2006-01-02', '2023-02-29', '0001-01-01 00:00:00 +0000 UTC'],
    ['UTC', '06 002 3PM', '69 060 12AM', '1969-03-01 00:00:00 +0000 UTC'],
    ['UTC', '2006 .0000000000', '2024 .000000001x', '2024-01-01 00:00:00.000000001 +0000 UTC'],
    ['UTC', '2006 MST', '2024 EST', '2024-01-01 00:00:00 +0000 EST'],
    ['America/New_York', '2006 MST', '2024 EDT', '2023-12-31 23:00:00 -0500 EST'],
    ['America/New_York', '2006-01-02 15:04', '2024-03-10 02:30', '2024-03-10 01:30:00 -0500 EST'],
    ['America/New_York', '3:04PM', '3:40PM', '0000-01-01 15:40:00 -0456 LMT'],
  ])('in %s reads %s from %s', async (zone, layout, text, time) => {
    vi.stubEnv('TZ', zone);
    expect(await evaluate(`toString (toDate "${layout}" "${text}")`)).toBe(`=${time}`);
  });

  it('quotes the whole text or none of it, so that redaction finds a secret', async () => {
    expect(await errorOf(hub('«mustToDate "2006-01" "2024-hunter2"»'))).toContain(
      'parsing time "2024-hunter2" as "2006-01": cannot parse the text at byte 5 as "01"',
    );
  });
});

describe('durations', () => {
  it.each([
    ['duration "3725"', '1h2m5s'],
    ['durationRound "24h"', '24h'],
    ['durationRound "-2400h5s"', '3mo'],
    ['ago 1709249315', '1m30s'],
    ['unixEpoch (dateModify "-1.5h" (now))', '1709244005'],
    ['unixEpoch (dateModify "1d" (now))', '1709249405'],
  ])('%s', async (expression, text) => {
    expect(await evaluate(expression)).toBe(`=${text}`);
  });

  it('fails on an unknown unit under the must name', async () => {
    expect(await errorOf(hub('«mustDateModify "1d" (now)»'))).toContain(
      'time: unknown unit in duration "1d"',
    );
  });

  it('stops at the longest that fits', () => {
    expect(new Duration(-(2n ** 70n)).toText()).toBe('-2562047h47m16.854775808s');
  });
});

describe('a time', () => {
  const time = new GoTime(BigInt(NOW) * 1_000_000n, fixedZone(3600));

  it('has the methods of Go, and none of JavaScript', () => {
    expect(time.member('YearDay', [])).toBe(61n);
    expect(time.member('Weekday', [])).toMatchObject({ type: 'time.Weekday', value: 5n });
    expect(time.addDate(0n, -1n, 30n).toData()).toBe('2024-03-02T00:30:05+01:00');
    expect(time.member('Sub', [time.add(-1500n)])).toEqual(new Duration(1500n));
    expect(time.member('constructor', [])).toBeUndefined();
  });

  it('names the local zone after TZ', () => {
    vi.stubEnv('TZ', 'America/New_York');
    expect(localZone().name).toBe('America/New_York');
  });

  it('charges for a long layout before it formats', () => {
    expect(() => new GoTime(0n, UTC, new Budget()).format('1'.repeat(600_000))).toThrow(LimitError);
  });
});
