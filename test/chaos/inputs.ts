import { valueAt, type JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { PLACEMENT_DECISIONS, POLICY_ROLLOUTS, type Resource } from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import type { KubeClient } from '../../src/kube/client.js';
import { hasStatus } from '../../src/kube/errors.js';
import * as objects from '../support/objects.js';
import { MANUAL, rollout, wave } from '../support/rollout.js';
import type { Scene } from '../support/scene.js';
import { revisionMark } from './holds.js';
import type { Ledger } from './ledger.js';
import {
  placementOf,
  POLICY_NAMES,
  SET_NAMES,
  type Model,
  type ModelBinding,
  type ModelPolicy,
  type ModelRollout,
  type ModelSet,
  type Source,
} from './model.js';

const GATED_WAVE = 'gated';
const LOOKUPS = { configMap: 'fromConfigMap', secret: 'fromSecret' };

/** Writes what users and the scheduler write, to the hub and to the model alike. `undefined` deletes. */
export class Inputs {
  constructor(
    readonly client: KubeClient,
    readonly scene: Scene,
    readonly model: Model,
    readonly ledger: Ledger,
  ) {}

  policy(name: string, value: ModelPolicy | undefined): Promise<string> {
    const manifest = objects.policy(name, value && specOf(value));
    if (value) this.ledger.holds.write(revisionMark(name, value.revision), this.#held(name));
    return this.#write(this.model.policies, name, value, manifest);
  }

  binding(name: string, value: ModelBinding | undefined): Promise<string> {
    const subjects = (value?.subjects ?? []).map((one) =>
      SET_NAMES.includes(one) ? objects.setSubject(one) : one,
    );
    const fields = {
      ...(value?.enforces && objects.ENFORCING),
      ...(value?.restricted && objects.RESTRICTED),
    };
    const manifest = objects.binding(name, value?.placement ?? '', subjects, fields);
    return this.#write(this.model.bindings, name, value, manifest);
  }

  set(name: string, value: ModelSet | undefined): Promise<string> {
    const manifest = objects.policySet(name, value?.members ?? [], value?.exclusions);
    return this.#write(this.model.sets, name, value, manifest);
  }

  async page(name: string, clusters: readonly string[] | undefined): Promise<string> {
    if (!clusters) await this.scene.delete(PLACEMENT_DECISIONS, name);
    else if (this.model.pages.has(name)) await this.scene.decide(name, clusters);
    else await this.scene.create(objects.decision(placementOf(name), clusters, name));
    return this.#note(this.model.pages, name, clusters);
  }

  source(source: Source, value: string | undefined): Promise<string> {
    const manifest = objects[source]('input', { value: value ?? '' });
    if (value !== undefined) this.ledger.holds.write(value, this.#held());
    return this.#write(this.model.sources, source, value, manifest);
  }

  rollout(name: string, value: ModelRollout | undefined): Promise<string> {
    const { canaries = [], gated = [], paused = false }: Partial<ModelRollout> = value ?? {};
    const waves = [
      ...(canaries.length > 0 ? [wave('canary', canaries)] : []),
      ...(gated.length > 0 ? [wave(GATED_WAVE, gated, MANUAL)] : []),
    ];
    // Only a pause that goes on keeps a failed cluster from what was written before.
    if (!paused || !this.model.rollouts.get(name)?.paused) this.ledger.holds.release(name);
    const manifest = rollout(name, {
      waves,
      paused,
      maxFailures: this.model.clusters.length * POLICY_NAMES.length,
    });
    return this.#write(this.model.rollouts, name, value, manifest);
  }

  /** Approves the revision that the rollout shows, if it shows one. */
  async approve(name: string): Promise<string | undefined> {
    const revision = valueAt(await this.scene.statusOf(POLICY_ROLLOUTS, name), 'revision');
    if (typeof revision !== 'number') return undefined;
    if (!this.model.rollouts.get(name)?.paused) this.ledger.holds.release(name);
    const annotations = { [ROLLOUT_ANNOTATIONS.approveWave(GATED_WAVE)]: String(revision) };
    await this.scene.patch(POLICY_ROLLOUTS, name, { metadata: { annotations } });
    return `${name} revision ${revision}`;
  }

  async placement(name: string, exists: boolean): Promise<string> {
    const manifest = objects.placement(name);
    await (exists ? this.scene.create(manifest) : this.scene.delete(manifest.resource, name));
    this.model.placements[exists ? 'add' : 'delete'](name);
    this.ledger.want(this.model.wanted());
    return `${name} ${exists ? 'created' : 'deleted'}`;
  }

  /** Reads and writes until no other writer comes between. Resolves to `undefined` if there is no such object. */
  async modify<T>(
    resource: Resource,
    name: string,
    namespace: string,
    write: (current: JsonObject) => Promise<T>,
  ): Promise<T | undefined> {
    for (;;) {
      const current = await this.scene.get(resource, name, namespace);
      try {
        return current && (await write(current));
      } catch (error) {
        if (!hasStatus(error, 409) && !hasStatus(error, 404)) throw error;
      }
    }
  }

  /** The replicas, of one policy or of all, that nothing written now may reach. */
  #held(only?: string): [uid: string, replica: string][] {
    return [...this.ledger.owed].filter(([, replica]) => {
      const [cluster = '', root = ''] = replica.split('/');
      const governing = this.model.rollouts.get(root);
      return (only ?? root) === root && governing && (governing.paused || governing.gated.includes(cluster));
    });
  }

  async #write<K extends string, T>(
    table: Map<K, T>,
    key: K,
    value: T | undefined,
    manifest: objects.Manifest,
  ): Promise<string> {
    const { resource, metadata, body } = manifest;
    if (value === undefined) await this.scene.delete(resource, metadata.name);
    else if (!table.has(key)) await this.scene.create(manifest);
    else {
      const replaced = await this.modify(resource, metadata.name, this.scene.namespace, (current) =>
        this.client.update(resource, { ...body, metadata: current.metadata }).then(versionOf),
      );
      if (!replaced) throw new Error(`Something deleted the ${resource.kind} ${metadata.name}.`);
    }
    return this.#note(table, key, value);
  }

  #note<K extends string, T>(table: Map<K, T>, key: K, value: T | undefined): string {
    if (value === undefined) table.delete(key);
    else table.set(key, value);
    for (const [root, { reads }] of this.model.policies)
      if (reads !== 'nothing' && !this.model.sources.has(reads)) this.ledger.broken.add(root);
    this.ledger.want(this.model.wanted());
    return `${key} ${value === undefined ? 'deleted' : JSON.stringify(value)}`;
  }
}

function specOf({ reads, dialect, revision, action, disabled }: ModelPolicy): JsonObject {
  const [open, close] = dialect === 'go' ? ['{{hub', 'hub}}'] : ['<<hub', 'hub>>'];
  const value = reads === 'nothing' ? 'plain' : `${open} ${LOOKUPS[reads]} "" "input" "value" ${close}`;
  return {
    disabled,
    remediationAction: action,
    ...objects.templates(objects.definition({ revision, value })),
  };
}
