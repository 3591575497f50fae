import { expect, test } from 'vitest';
import type { KubeClient } from '../../../src/kube/client.js';
import { ApiError } from '../../../src/kube/errors.js';
import { LeaderElector } from '../../../src/runtime/leader-election.js';
import { createLogger } from '../../../src/runtime/logger.js';
import { Metrics } from '../../../src/runtime/metrics/metrics.js';
import { FakeClock } from '../../support/fake-clock.js';

type Lease = { metadata: { resourceVersion: string }; spec: Record<string, unknown> };

/** One Lease with the server's conditional writes, and an elector that stands for it. */
function setUp(spec?: Lease['spec']) {
  const clock = new FakeClock();
  const server = {
    lease: spec && ({ metadata: { resourceVersion: '1' }, spec } as Lease | undefined),
    hung: false,
    version: 1,
  };
  const put = (spec: Lease['spec']) =>
    (server.lease = { metadata: { resourceVersion: String(++server.version) }, spec });
  const answer = <T>(signal: AbortSignal, work: () => T) =>
    server.hung
      ? new Promise((_, reject) => signal.addEventListener('abort', reject))
      : Promise.resolve().then(work);
  const client = {
    get: (_: unknown, __: unknown, { signal }: { signal: AbortSignal }) => answer(signal, () => server.lease),
    create: (_: unknown, lease: Lease, { signal }: { signal: AbortSignal }) =>
      answer(signal, () => put(lease.spec)),
    update: (_: unknown, lease: Lease, { signal }: { signal: AbortSignal }) =>
      answer(signal, () => {
        if (lease.metadata.resourceVersion !== server.lease?.metadata.resourceVersion)
          throw new ApiError(409, 'Conflict', 'stale');
        return put(lease.spec);
      }),
  };
  const runtime = { clock, log: createLogger({ level: 'silent', encoder: 'json' }), metrics: new Metrics() };
  const elector = new LeaderElector(runtime, client as unknown as KubeClient, {
    namespace: 'ns',
    name: 'lease',
  });
  const [times, stop] = [{} as { led?: number; lost?: number }, new AbortController()];
  const running = elector.acquire(stop.signal).then(async () => {
    times.led = clock.monotonic();
    await elector.hold(stop.signal);
    times.lost = clock.monotonic();
  });
  return { clock, server, put, elector, times, stop: () => (stop.abort(), running) };
}

const OTHER = {
  holderIdentity: 'other',
  leaseDurationSeconds: 15,
  renewTime: '1999-01-01T00:00:00.000000Z',
  leaseTransitions: 4,
};

test("takes over once the record has stood still for its own duration, whatever the record's times say", async () => {
  const { clock, server, put, elector, times } = setUp(OTHER);
  await clock.advanceAsync(9500);
  put({ ...OTHER, renewTime: '1999-01-01T00:00:02.000000Z' });
  await clock.advanceAsync(20_000);
  expect(times).toEqual({ led: 25_000 });
  expect(server.lease!.spec).toMatchObject({
    holderIdentity: elector.identity,
    leaseTransitions: 5,
    leaseDurationSeconds: 15,
  });
  expect(server.lease!.spec.renewTime).toMatch(/\.\d{6}Z$/);
  expect(server.lease!.spec.acquireTime).not.toBe(server.lease!.spec.renewTime);
});

test('waits for a holder whose Lease was deleted', async () => {
  const { clock, server, times } = setUp(OTHER);
  await clock.advanceAsync(500);
  server.lease = undefined;
  await clock.advanceAsync(20_000);
  expect(times).toEqual({ led: 15_000 });
});

test('takes a released Lease at once, and releases it', async () => {
  const { clock, server, elector, times, stop } = setUp({ ...OTHER, holderIdentity: '' });
  await clock.advanceAsync(60_000);
  expect(times).toEqual({ led: 0 });
  await stop();
  await elector.release();
  expect(server.lease!.spec).toMatchObject({ holderIdentity: '', leaseDurationSeconds: 1 });
  expect(elector.isLeader).toBe(false);
});

test('stops ten seconds after its last renewal if the server hangs', async () => {
  const { clock, server, times } = setUp();
  await clock.advanceAsync(4500);
  server.hung = true;
  await clock.advanceAsync(30_000);
  expect(times).toEqual({ led: 0, lost: 14_000 });
});

test("stops at once on finding another holder, and leaves that holder's Lease alone", async () => {
  const { clock, server, put, elector, times } = setUp();
  await clock.advanceAsync(500);
  put(OTHER);
  await clock.advanceAsync(5000);
  await elector.release();
  expect(times).toEqual({ led: 0, lost: 2000 });
  expect(server.lease!.spec).toEqual(OTHER);
});

test("a vacant Lease that a restore brings back does not cut its holder's time short", async () => {
  const { clock, server, put, times } = setUp(OTHER);
  put({ ...OTHER, renewTime: '1999-01-01T00:00:02.000000Z' });
  await clock.advanceAsync(1000);
  server.lease = { metadata: { resourceVersion: '1' }, spec: { ...OTHER, holderIdentity: '' } };
  await clock.advanceAsync(20_000);
  expect(times.led).toBeGreaterThanOrEqual(15_000);
});
