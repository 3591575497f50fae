import { getEventListeners } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { sleep, systemClock } from '../../../src/runtime/clock.js';
import { createLogger } from '../../../src/runtime/logger.js';
import { Metrics } from '../../../src/runtime/metrics/metrics.js';
import { OutageMonitor } from '../../../src/runtime/outage-monitor.js';
import { ReconnectBackoff } from '../../../src/runtime/reconnect-backoff.js';
import { unlessAborted } from '../../../src/runtime/signals.js';
import { FakeClock } from '../../support/fake-clock.js';
import { mockServer, until } from '../kube/mock-server.js';

const DAY_MS = 86_400_000;

test('a timer beyond 24.8 days fires on time, and can be cancelled after it has re-armed', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [fired, cancelled] = [vi.fn(), vi.fn()];
  systemClock.after(60 * DAY_MS, fired);
  const timer = systemClock.after(61 * DAY_MS, cancelled);
  vi.advanceTimersByTime(60 * DAY_MS - 1);
  expect(fired).not.toHaveBeenCalled();
  timer.cancel();
  vi.advanceTimersByTime(1);
  expect([fired.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
});

test.each(['time', 'abort'])('a sleep ended by %s leaves no timer or listener', async (cause) => {
  const [clock, abort] = [new FakeClock(), new AbortController()];
  const sleeping = sleep(clock, 5, abort.signal);
  if (cause === 'time') clock.advance(5);
  else abort.abort();
  await sleeping;
  expect([clock.pending, getEventListeners(abort.signal, 'abort')]).toEqual([[], []]);
});

test('reconnects back off from 0.8 s to 30 s with jitter, and start over after two minutes', () => {
  const backoff = new ReconnectBackoff();
  expect(Array.from({ length: 7 }, () => backoff.next(0, 0))).toEqual([
    800, 1600, 3200, 6400, 12_800, 25_600, 30_000,
  ]);
  expect([backoff.next(0, 1), backoff.next(120_001, 0)]).toEqual([60_000, 800]);
});

test('the outage monitor reports a server that was down and is back', async () => {
  const { client } = await mockServer((call, index) => (index ? call.reply({}) : call.fail(503)));
  const [clock, recovered] = [new FakeClock(), vi.fn()];
  const monitor = new OutageMonitor(client, clock);
  monitor.onRecovery(recovered);
  await until(() => expect(clock.pending).toEqual([500]));
  clock.advance(500);
  await until(() => expect(recovered).toHaveBeenCalledOnce());
  await monitor.stop();
  expect(clock.pending).toEqual([]);
});

test.each(['console', 'json'] as const)('the %s log lets no control character through', (encoder) => {
  const lines: string[] = [];
  const log = createLogger({ level: 'info', encoder, destination: { write: (line) => lines.push(line) } });
  const text = 'a\nb\u001b[2J\u009b\u202e\u2028';
  log.debug('hidden');
  log.child({ key: 'outer' }).info({ key: text, list: '[1234567890123456]' }, text);
  expect(lines).toEqual([expect.stringMatching(/^[ -~]+\n$/)]);
  if (encoder === 'json')
    expect(JSON.parse(lines[0]!)).toMatchObject({ level: 'info', key: text, msg: text });
  else expect(lines[0]).toContain('INFO  a\\u000ab\\u001b[2J');
});

test('a histogram has le as its last label', async () => {
  const metrics = new Metrics();
  metrics.queues.countPass('c', 'success', 0, 3000);
  expect(await metrics.text()).toContain('_bucket{controller="c",le="10"} 1\n');
});

test('a wait ends with its work or with its signal, and leaves no listener', async () => {
  const abort = new AbortController();
  const { signal } = abort;
  expect(await unlessAborted(Promise.resolve(1), signal)).toBe(1);
  await expect(unlessAborted(Promise.reject(new Error('failed')), signal)).rejects.toThrow('failed');
  expect(getEventListeners(signal, 'abort')).toEqual([]);

  const endless = new Promise(() => undefined);
  const waiting = unlessAborted(endless, signal);
  abort.abort(new Error('stopped'));
  await expect(waiting).rejects.toThrow('stopped');
  await expect(unlessAborted(endless, signal)).rejects.toThrow('stopped');
  expect(getEventListeners(signal, 'abort')).toEqual([]);
});
