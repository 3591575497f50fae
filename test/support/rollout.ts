import { expect } from 'vitest';
import { isJsonArray, valueAt, type Json, type JsonObject } from '../../src/api/json.js';
import { versionOf, type StringMap } from '../../src/api/object.js';
import { MANAGED_CLUSTERS, POLICIES, POLICY_OVERRIDES, POLICY_ROLLOUTS } from '../../src/api/resources.js';
import {
  ROLLOUT_ANNOTATIONS,
  rolloutStatusSchema,
  type RolloutStatus,
} from '../../src/api/rollout-status.js';
import { formatTime } from '../../src/api/time.js';
import { nextNanos } from './agent.js';
import { eventually } from './eventually.js';
import { definition, manifest, policy, templates, type Manifest } from './objects.js';
import { rendersAs } from './rendered.js';
import type { Scene } from './scene.js';
import type { World } from './world.js';

/** Governs the Policy of the same name, unless `spec` says otherwise. */
export const rollout = (name: string, spec: JsonObject = {}): Manifest =>
  manifest(POLICY_ROLLOUTS, name, { spec: { targetRef: { kind: 'Policy', name }, ...spec } });

/** Applies to the policy `p` on the clusters that `labelByName` has labelled. */
export const override = (name: string, clusters: readonly string[], spec: JsonObject): Manifest =>
  manifest(POLICY_OVERRIDES, name, {
    spec: { policyName: 'p', reason: 'a trial', clusterSelector: named(...clusters), ...spec },
  });

/** The part of an override's spec that changes what `holding` gave. */
export const replacing = (value: string): JsonObject => ({
  patches: [{ template: 'settings', patch: [{ op: 'replace', path: '/spec/value', value }] }],
});

/** Selects clusters that `labelByName` has labelled. */
export const named = (...clusters: readonly string[]): JsonObject => ({
  matchExpressions: [{ key: 'name', operator: 'In', values: clusters }],
});

export const wave = (name: string, clusters: readonly string[], fields: JsonObject = {}): JsonObject => ({
  name,
  clusterSelector: named(...clusters),
  ...fields,
});

export const MANUAL: JsonObject = { approval: 'Manual' };

export async function labelByName(scene: Scene): Promise<void> {
  await Promise.all(
    scene.clusters.map((name) => scene.patch(MANAGED_CLUSTERS, name, { metadata: { labels: { name } } }, '')),
  );
}

/** The part of a policy's spec whose one definition has this `spec.value`. */
export const holding = (value: string): JsonObject => templates(definition({ value }));

/** Plays the user and the stock agents around a rollout, and the policy that has its name. */
export class RolloutDriver {
  constructor(
    readonly scene: Scene,
    readonly name = 'p',
  ) {}

  async edit(value: string): Promise<void> {
    await this.scene.patch(POLICIES, this.name, { spec: holding(value) });
  }

  async configure(spec: JsonObject): Promise<void> {
    await this.scene.patch(POLICY_ROLLOUTS, this.name, { spec });
  }

  async annotate(annotations: StringMap): Promise<void> {
    await this.scene.patch(POLICY_ROLLOUTS, this.name, { metadata: { annotations } });
  }

  async status(): Promise<RolloutStatus> {
    return rolloutStatusSchema.parse(await this.scene.statusOf(POLICY_ROLLOUTS, this.name));
  }

  /** Waits until the status has these fields. */
  shows(fields: object): Promise<RolloutStatus> {
    return eventually(async () => {
      const status = await this.status();
      expect(status, JSON.stringify(status)).toMatchObject(fields);
      return status;
    });
  }

  /** Waits until the wave asks for approval. Resolves to the revision that it approved. */
  async approve(currentWave: string): Promise<number> {
    const { revision } = await this.shows({ phase: 'AwaitingApproval', currentWave });
    await this.annotate({ [ROLLOUT_ANNOTATIONS.approveWave(currentWave)]: String(revision) });
    return revision;
  }

  /** Adds a report to the one template's history, and sets the verdicts that follow from it. */
  async report(cluster: string, message = 'Compliant; as wanted', root = this.name): Promise<void> {
    const { scene } = this;
    const details = valueAt(await scene.replica(root, cluster), 'status', 'details');
    const earlier = isJsonArray(details) ? valueAt(details[0], 'history') : undefined;
    const nanos = nextNanos();
    const entry = {
      eventName: `${scene.replicaName(root)}.${nanos.toString(16)}`,
      lastTimestamp: formatTime(Number(nanos / 1_000_000n)),
      message,
    };
    const [compliant] = message.split(';');
    const history = [entry, ...(isJsonArray(earlier) ? earlier : [])].slice(0, 10);
    const status = { compliant, details: [{ templateMeta: { name: 'settings' }, compliant, history }] };
    await scene.patchStatus(POLICIES, scene.replicaName(root), status, cluster);
  }

  async reaches(value: Json, ...clusters: readonly string[]): Promise<void> {
    for (const cluster of clusters) await rendersAs(this.scene, this.name, value, cluster);
  }

  /** Each cluster in turn receives the value, and reports that it complies. */
  async succeeds(value: Json, ...clusters: readonly string[]): Promise<void> {
    for (const cluster of clusters) {
      await this.reaches(value, cluster);
      await this.report(cluster);
    }
  }

  /** The `resourceVersion` of each of these clusters' replicas. */
  versions(...clusters: readonly string[]): Promise<string[]> {
    return Promise.all(
      clusters.map(
        async (cluster) => versionOf(await this.scene.replica(this.name, cluster)).resourceVersion,
      ),
    );
  }
}

/** A new scene whose clusters are labelled by name, and a driver for its policy `p`. */
export async function stageIn(
  world: World,
  clusterCount = 2,
): Promise<Pick<Scene, 'a' | 'b' | 'c'> & { scene: Scene; p: RolloutDriver }> {
  const scene = await world.scene(clusterCount);
  await labelByName(scene);
  return { scene, p: new RolloutDriver(scene), a: scene.a, b: scene.b, c: scene.c };
}

/** Puts a policy that every cluster already complies with under a rollout. */
export async function govern(p: RolloutDriver, spec: JsonObject, content = holding('v1')): Promise<void> {
  await p.scene.place(policy(p.name, content));
  await Promise.all(p.scene.clusters.map((cluster) => p.report(cluster)));
  await p.scene.create(rollout(p.name, spec));
  await p.shows({ phase: spec.paused ? expect.stringMatching(/Complete|Paused/) : 'Complete' });
}

/** The first cluster is the canary, and the second is a wave `prod` that needs approval. */
export const canaryThenProd = ({ a, b }: Scene): JsonObject => ({
  waves: [wave('canary', [a]), wave('prod', [b], MANUAL)],
});
