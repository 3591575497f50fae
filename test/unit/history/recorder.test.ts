import { expect, test } from 'vitest';
import { redactJson } from '../../../src/encryption/redaction/redact.js';
import type { Database } from '../../../src/history/database/database.js';
import { formatMicros, parseMicros } from '../../../src/history/micros.js';
import { reportOf } from '../../../src/history/recorder/reports.js';
import { ReplicaIds } from '../../../src/history/replica-ids.js';
import type { Catalog, CatalogEntry } from '../../../src/history/store/catalog.js';
import { FakeClock } from '../../support/fake-clock.js';

test.each([
  ['2024-05-01T10:00:00.250Z', '2024-05-01T10:00:00.25Z'],
  ['2024-05-01T01:00:00+02:00', '2024-04-30T23:00:00Z'],
  ['2024-05-01T10:00:00.9999996Z', '2024-05-01T10:00:01Z'],
  ['1969-12-31T23:59:59.000001Z', '1969-12-31T23:59:59.000001Z'],
])('%s is %s', (text, utc) => expect(formatMicros(parseMicros(text)!)).toBe(utc));

test.each(['2024-02-30T00:00:00Z', '2024-05-01 10:00:00', '0000-01-01T00:00:00Z', ''])(
  '%j is no time',
  (text) => {
    expect(parseMicros(text)).toBeUndefined();
  },
);

test.each([
  ['NonCompliant; violation - x', 'NonCompliant', 'violation - x'],
  ['(combined from similar events): Compliant; ok', 'Compliant', 'ok'],
  ['pending; waiting', 'Pending', 'waiting'],
  ['Terminating; going', 'NonCompliant', 'Terminating; going'],
])('the report %j', (text, compliance, message) => {
  const entry = { eventName: 'a.b.17cb550da5d8f280', lastTimestamp: '2001-01-01T00:00:00Z', message: text };
  expect(reportOf(entry)).toEqual({ compliance, message, time: (0x17cb550da5d8f280n + 500n) / 1000n });
});

test('a name that does not end in a time gives way to lastTimestamp', () => {
  const report = reportOf({
    eventName: 'policies.beef',
    lastTimestamp: '2024-05-01T10:00:00Z',
    message: 'x',
  });
  expect(formatMicros(report!.time)).toBe('2024-05-01T10:00:00Z');
});

test('redaction reaches keys and lists, and leaves its own placeholder alone', () => {
  expect(redactJson({ 'k-red': ['$ocm_encrypted:QUJD= red', 1] }, ['red'])).toEqual({
    'k-[redacted]': ['[redacted] [redacted]', 1],
  });
});

test('a replica waits 250 ms for its ids, and after one timeout none waits', async () => {
  const clock = new FakeClock();
  const known = new Set<string>();
  const answers: (() => void)[] = [];
  const database = { configured: true, writable: true, epoch: 1, subscribe: () => () => undefined };
  const catalog = {
    peek: ({ key }: CatalogEntry) => (known.has(key) ? 7 : undefined),
    resolve: async (entries: CatalogEntry[]) => {
      await new Promise<void>((resolve) => answers.push(resolve));
      for (const { key } of entries) known.add(key);
    },
  };
  const rebuilt: unknown[] = [];
  const ids = new ReplicaIds(database as unknown as Database, catalog as unknown as Catalog, clock, (keys) =>
    rebuilt.push(keys),
  );
  const idsOf = (name: string) =>
    ids.idsFor({ namespace: 'east', name, spec: { disabled: false, 'policy-templates': [] } }, []);

  let first = 'waiting';
  void idsOf('a.first').then((result) => (first = String(result)));
  await clock.advanceAsync(249);
  expect(first).toBe('waiting');
  await clock.advanceAsync(1);
  expect(first).toBe('undefined');
  expect(await idsOf('a.second')).toBeUndefined();

  for (let batch = 0; batch < 2; batch++) {
    answers.shift()!();
    await clock.advanceAsync(1);
  }
  expect(rebuilt).toEqual([['east/a.first', 'east/a.second']]);
  expect(await idsOf('a.second')).toEqual({ parent: '7', templates: [] });
});
