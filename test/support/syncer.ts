import { expect, onTestFinished } from 'vitest';
import { CONFIG_MAPS, POLICIES } from '../../src/api/resources.js';
import { LABELS } from '../../src/api/well-known.js';
import { KubeClient } from '../../src/kube/client.js';
import { connectionFromToken } from '../../src/kube/connection.js';
import { systemClock, type Clock } from '../../src/runtime/clock.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { builtInProviders } from '../../src/standalone/providers/built-in.js';
import { Syncer } from '../../src/standalone/syncer/syncer.js';
import { eventually } from './eventually.js';
import { definition, namespace, policy } from './objects.js';
import { HubProxy } from './proxy.js';
import { Scene } from './scene.js';

/** Runs with real time, and can also be moved ahead, which fires the timers that are then due. */
export class SkippingClock implements Clock {
  #skipped = 0;
  readonly #timers = new Set<() => void>();

  now = () => Date.now() + this.#skipped;
  monotonic = () => performance.now() + this.#skipped;

  after(delayMs: number, callback: () => void) {
    const dueAt = this.monotonic() + delayMs;
    let timer;
    const cancel = () => {
      timer?.cancel();
      this.#timers.delete(arm);
    };
    const arm = () => {
      timer?.cancel();
      timer = systemClock.after(dueAt - this.monotonic(), () => {
        cancel();
        callback();
      });
    };
    this.#timers.add(arm);
    arm();
    return { cancel };
  }

  skip(ms: number): void {
    this.#skipped += ms;
    for (const arm of this.#timers) arm();
  }
}

let clusters = 0;

/** A syncer for a new cluster. One API server plays both parts unless `memberServer` is given, each behind a proxy. */
export async function startSyncer(
  server: Hub,
  {
    providers = [],
    undelivered = undefined,
    takeTurn = undefined,
    pruneDelayMs = 200,
    memberServer = server,
    hasNamespace = false,
    cluster = `cluster-${++clusters}`,
  } = {},
) {
  const scene = new Scene(server.client, cluster, 0);
  const onMember = new Scene(memberServer.client, cluster, 0);
  if (!hasNamespace) await scene.create(namespace(cluster));
  if (memberServer !== server) await onMember.create(namespace(cluster));
  const servers = [server, memberServer];
  const [hub, member] = await Promise.all(servers.map((behind) => HubProxy.start(behind)));
  const clients = [hub, member].map(
    ({ url }, index) => new KubeClient(connectionFromToken({ server: url, token: servers[index].token })),
  );
  const clock = new SkippingClock();
  const runtime = { clock, log: createLogger({ level: 'silent', encoder: 'json' }), metrics: new Metrics() };
  const all = [...providers, ...builtInProviders({ denylist: [] })];
  const start = () =>
    new Syncer({
      runtime,
      cluster,
      hub: clients[0],
      member: clients[1],
      providers: all,
      pruneDelayMs,
      undelivered,
      takeTurn,
    });
  let syncer = start();
  onTestFinished(async () => {
    await syncer.stop();
    await Promise.all([...clients.map((client) => client.close()), hub.stop(), member.stop()]);
  });
  const history = async (name) => (await scene.statusOf(POLICIES, name))?.details?.[0].history ?? [];
  return {
    ...{ scene, onMember, cluster, hub, member, history, clock },
    metrics: () => runtime.metrics.text(),
    syncer: () => syncer,
    restart: async (meanwhile = async () => {}) => {
      await syncer.stop();
      await meanwhile();
      syncer = start();
    },
    deliver: (name, spec) =>
      scene.create(
        policy(name, { remediationAction: 'enforce', ...spec }, { labels: { [LABELS.rootPolicy]: name } }),
      ),
    says: (name, message) =>
      eventually(async () => expect((await history(name))[0]?.message).toMatch(message)),
    keeping: (name, spec = {}) => {
      const objectDefinition = {
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { namespace: cluster, name },
        data: { a: 'b' },
      };
      const entries = [{ complianceType: 'musthave', objectDefinition }];
      return definition(
        { pruneObjectBehavior: 'DeleteIfCreated', 'object-templates': entries, ...spec },
        name,
      );
    },
    lacks: (name, resource = CONFIG_MAPS) =>
      eventually(async () => expect(await onMember.get(resource, name)).toBeUndefined()),
    /** The records in the member's inventory. */
    records: async () =>
      (await memberServer.client.list(CONFIG_MAPS, { labelSelector: `${LABELS.inventory}=${cluster}` })).map(
        ({ data }) => JSON.parse(data['record.json']),
      ),
  };
}
