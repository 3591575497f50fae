import { expect, test } from 'vitest';
import { parseMoment } from '../../../src/cli/history-flags.js';
import { parseEventQuery, QueryError } from '../../../src/history/query/query.js';

const ARGS =
  'an invalid query argument was provided, choose from: cluster.cluster_id, cluster.name, direction, event.compliance, event.message, event.message_includes, event.message_like, event.reported_by, event.timestamp, event.timestamp_after, event.timestamp_before, id, include_spec, page, parent_policy.categories, parent_policy.controls, parent_policy.id, parent_policy.name, parent_policy.namespace, parent_policy.standards, per_page, policy.apiGroup, policy.id, policy.kind, policy.name, policy.namespace, policy.severity, sort';
const SORT =
  'an invalid sort option was provided, choose from: cluster.cluster_id, cluster.name, event.compliance, event.message, event.reported_by, event.timestamp, id, parent_policy.categories, parent_policy.controls, parent_policy.id, parent_policy.name, parent_policy.namespace, parent_policy.standards, policy.apiGroup, policy.id, policy.kind, policy.name, policy.namespace, policy.severity';

const parse = (text: string, route: 'list' | 'report' = 'list') =>
  parseEventQuery(new URLSearchParams(text), route);
const micros = (time: string) => BigInt(Date.parse(time)) * 1000n;

test('a list has 20 events, newest first, and a report has all', () => {
  const defaults = {
    filters: new Map(),
    sort: ['event.timestamp'],
    direction: 'desc',
    page: 1,
    includeSpec: false,
  };
  expect(parse('')).toEqual({ ...defaults, perPage: 20 });
  expect(parse('', 'report')).toEqual(defaults);
});

test.each<[string, Record<string, string[] | null>]>([
  ['cluster.name=b,a&policy.kind=K', { 'cluster.name': ['b', 'a'], 'policy.kind': ['K'] }],
  ['event.message=a\\,b,c\\d', { 'event.message': ['a,b', 'c\\d'] }],
  ['cluster.name=,a,,', { 'cluster.name': ['a'] }],
  ['cluster.name=,,', {}],
  ['policy.namespace&parent_policy.id=', { 'policy.namespace': null, 'parent_policy.id': null }],
  ['id=1&id=abc', { id: ['1'] }],
  ['id=9223372036854775807', { id: ['9223372036854775807'] }],
  ['event.timestamp=2024-05-01T01:00:00.250%2B02:00', { 'event.timestamp': ['2024-04-30T23:00:00.25Z'] }],
])('the filters of %s', (text, filters) => {
  expect(Object.fromEntries(parse(text).filters)).toEqual(filters);
});

test('options are read whole, and offsets are converted', () => {
  const query = parse(
    'event.message_includes=a,\\&event.message_like=%25,\\\\&event.timestamp_after=2024-05-01T01:00:00%2B02:00' +
      '&event.timestamp_before=2024-05-02T00:00:00.000001Z&sort=id,cluster.name,id&direction=asc&page=3&per_page=100&include_spec',
  );
  expect(query).toEqual({
    filters: new Map(),
    messageIncludes: 'a,\\',
    messageLike: '%,\\\\',
    after: micros('2024-04-30T23:00:00Z'),
    before: micros('2024-05-02T00:00:00Z') + 1n,
    sort: ['id', 'cluster.name'],
    direction: 'asc',
    page: 3,
    perPage: 100,
    includeSpec: true,
  });
});

test.each([
  ['colour=red', ARGS],
  ['constructor', ARGS],
  ['direction=ASC', `${ARGS}: direction must be one of: asc, desc`],
  ['page=0', `${ARGS}: page must be a positive integer`],
  ['page=1.5', `${ARGS}: page must be a positive integer`],
  ['page=99999999999999999999', `${ARGS}: page must be a positive integer`],
  ['per_page=101', `${ARGS}: per_page must be a value between 1 and 100`],
  ['include_spec=true', `${ARGS}: include_spec is a flag and does not accept a value`],
  ['sort=id,colour', SORT],
  ['sort=,', SORT],
  ['sort', 'invalid query argument: sort must have a value'],
  [
    'event.timestamp_after=today',
    'invalid query argument: event.timestamp_after must be in the format of RFC 3339',
  ],
  [
    'event.timestamp=2024-02-30T00:00:00Z',
    'invalid query argument: event.timestamp must be in the format of RFC 3339',
  ],
  ['policy.id=abc', 'invalid query argument: policy.id must be a 64-bit integer'],
  ['id=9223372036854775808', 'invalid query argument: id must be a 64-bit integer'],
  [
    'event.message_like=a\\',
    'invalid query argument: event.message_like must not end with an unescaped backslash',
  ],
])('%s is the mistake of the client', (text, message) => {
  expect(() => parse(text)).toThrow(new QueryError(message));
});

test.each([
  ['90m', '2025-01-09T22:30:00Z'],
  ['1w1d1h1s', '2025-01-01T22:59:59Z'],
  ['2024-05-01T01:00:00+02:00', '2024-04-30T23:00:00Z'],
])('the command takes %s as a moment', (text, time) => {
  expect(parseMoment(text, Date.parse('2025-01-10T00:00:00Z'))).toBe(micros(time));
});

test.each(['', '7', '-1d', '2024-05-32', '2024-05-01T10:00', '999999999w'])(
  'the command refuses "%s" as a moment',
  (text) => {
    expect(() => parseMoment(text, 0)).toThrow(/Use a duration/);
  },
);
