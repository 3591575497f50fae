import { afterAll, beforeAll, expect } from 'vitest';
import { decodeObject } from '../../src/api/json-codec.js';
import type { JsonObject } from '../../src/api/json.js';
import { keyOf, versionOf } from '../../src/api/object.js';
import { POLICIES, POLICY_SETS, SECRETS } from '../../src/api/resources.js';
import type { KubeClient } from '../../src/kube/client.js';
import { connectionFromToken } from '../../src/kube/connection.js';
import { startOperator } from '../../src/operator/operator.js';
import { DEFAULT_OPTIONS, type OperatorOptions } from '../../src/operator/options.js';
import type { Operator } from '../../src/operator/running-operator.js';
import type { Clock } from '../../src/runtime/clock.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Teardown } from '../../src/runtime/teardown.js';
import { startHub, type Hub, type HubOptions } from '../../src/sandbox/hub.js';
import { eventually } from './eventually.js';
import { binding, namespace, policy, policySet, selecting, setSubject } from './objects.js';
import { HubProxy } from './proxy.js';
import { Scene } from './scene.js';
import { borrowHub } from './shared-servers.js';

export { eventually, type Scene };

export interface WorldOptions {
  /** With these, even empty, the world starts a hub of its own, which a test may restart or restore. */
  readonly hub?: HubOptions;
  readonly operator?: Partial<OperatorOptions>;
  readonly clock?: Clock;
}

/**
 * One hub, and one operator in this process that reaches it through a proxy. The tests' own requests go
 * straight to the hub. Tests that stop the operator or hold its watches must not run beside others.
 */
export class World {
  /** Every record of every run of the operator, from level debug up. */
  readonly logs: JsonObject[] = [];
  readonly #options: WorldOptions;
  readonly #teardown = new Teardown();
  #hub: Hub | undefined;
  #proxy: HubProxy | undefined;
  #operator: Operator | undefined;
  #scenes = 0;

  constructor(options: WorldOptions = {}) {
    this.#options = options;
  }

  get hub(): Hub {
    return running(this.#hub, 'hub');
  }

  get client(): KubeClient {
    return this.hub.client;
  }

  get proxy(): HubProxy {
    return running(this.#proxy, 'proxy');
  }

  get operator(): Operator {
    return running(this.#operator, 'operator');
  }

  async start(): Promise<void> {
    const { hub } = this.#options;
    this.#hub = this.#teardown.own(await (hub ? startHub(hub) : borrowHub()));
    this.#proxy = this.#teardown.own(await HubProxy.start(this.#hub));
    this.#teardown.add(() => this.stopOperator());
    await this.restart();
  }

  stop(): Promise<void> {
    return this.#teardown.run();
  }

  async stopOperator(): Promise<void> {
    await this.#operator?.stop();
    this.#operator = undefined;
  }

  /** Also starts an operator that was stopped. The options hold for this run only. */
  async restart(options: Partial<OperatorOptions> = {}): Promise<void> {
    await this.stopOperator();
    const destination = { write: (line: string) => void this.logs.push(decodeObject(line)) };
    this.#operator = await startOperator(
      {
        connection: connectionFromToken({ server: this.proxy.url, token: this.hub.token }),
        log: createLogger({ level: 'debug', encoder: 'json', destination }),
        clock: this.#options.clock,
      },
      { ...DEFAULT_OPTIONS, ...this.#options.operator, ...options },
    );
  }

  metrics(): Promise<string> {
    return this.operator.metrics.text();
  }

  /** The value of the series that is written exactly so, labels included. */
  async metric(series: string): Promise<number | undefined> {
    const line = (await this.metrics()).split('\n').find((candidate) => candidate.startsWith(`${series} `));
    return line === undefined ? undefined : Number(line.slice(series.length));
  }

  /** A new policy namespace, and this many new clusters with their namespaces. */
  async scene(clusterCount = 2): Promise<Scene> {
    const scene = new Scene(this.client, `s${++this.#scenes}`, clusterCount);
    await Promise.all([
      scene.create(namespace(scene.namespace)),
      ...scene.clusters.map((name) => scene.addCluster(name)),
    ]);
    return scene;
  }

  /**
   * Places a new policy through a set, and waits for its replica and statuses. Each kind's events arrive in
   * order, so by then the operator has met every earlier change to policies, sets, bindings and placements.
   */
  async settle(): Promise<void> {
    const sentinel = await this.scene(1);
    await sentinel.create(
      selecting('sentinel', sentinel.clusters),
      policySet('sentinel', ['sentinel']),
      binding('sentinel', 'sentinel', [setSubject('sentinel')]),
      policy('sentinel'),
    );
    await sentinel.report('sentinel', sentinel.a, 'Compliant');
    await eventually(async () =>
      expect(await sentinel.statusOf(POLICY_SETS, 'sentinel')).toMatchObject({ compliant: 'Compliant' }),
    );
  }

  /** The `resourceVersion` of each policy, set and Secret in these namespaces. */
  async versions(namespaces: readonly string[]): Promise<Record<string, string>> {
    const versions: Record<string, string> = {};
    for (const resource of [POLICIES, POLICY_SETS, SECRETS]) {
      for (const object of (await this.client.list(resource, { metadataOnly: true })).map(versionOf)) {
        if (namespaces.includes(object.namespace))
          versions[`${resource.kind} ${keyOf(object)}`] = object.resourceVersion;
      }
    }
    return versions;
  }

  /** Fails if the action, or what the operator makes of it, changes a policy, set or Secret in these namespaces. */
  async expectNoWrites(namespaces: readonly string[], action?: () => Promise<unknown>): Promise<void> {
    const before = await this.versions(namespaces);
    await action?.();
    await this.settle();
    expect(await this.versions(namespaces)).toEqual(before);
  }
}

/** A world that lasts as long as the enclosing file or suite. */
export function useWorld(options?: WorldOptions): World {
  const world = new World(options);
  beforeAll(() => world.start());
  afterAll(() => world.stop());
  return world;
}

function running<T>(part: T | undefined, name: string): T {
  if (part === undefined) throw new Error(`The ${name} is not running.`);
  return part;
}
