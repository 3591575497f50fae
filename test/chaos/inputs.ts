import { objectAt, type JsonObject } from '../../src/api/json.js';
import { metadataOf, versionOf, type StringMap } from '../../src/api/object.js';
import { NAMESPACES, PLACEMENT_DECISIONS, POLICY_ROLLOUTS, type Resource } from '../../src/api/resources.js';
import type { KubeClient } from '../../src/kube/client.js';
import { hasStatus } from '../../src/kube/errors.js';
import * as objects from '../support/objects.js';
import { MANUAL, override, rollout, wave } from '../support/rollout.js';
import type { Scene } from '../support/scene.js';
import type { Ledger } from './ledger.js';
import {
  isSet,
  placementOf,
  type Model,
  type ModelBinding,
  type ModelOverride,
  type ModelPolicy,
  type ModelRollout,
  type ModelSet,
  type Source,
} from './model.js';

export const GATED_WAVE = 'gated';
const REQUIRE_ROLLOUT = 'policy-propagator.io/require-rollout';
const LOOKUPS = { configMap: 'fromConfigMap', secret: 'fromSecret' };

/**
 * Writes what users and the scheduler write, to the hub and to the model alike. `undefined` deletes.
 * The model comes first, so that the timeline has each step before anything can follow from it.
 */
export class Inputs {
  constructor(
    readonly client: KubeClient,
    readonly scene: Scene,
    readonly model: Model,
    readonly ledger: Ledger,
  ) {}

  policy(name: string, value: ModelPolicy | undefined): Promise<string> {
    const manifest = objects.policy(name, value && specOf(value), requiring(value?.requires));
    return this.#write(this.model.policies, name, value, manifest);
  }

  binding(name: string, value: ModelBinding | undefined): Promise<string> {
    const subjects = (value?.subjects ?? []).map((one) => (isSet(one) ? objects.setSubject(one) : one));
    const fields = {
      ...(value?.enforces && objects.ENFORCING),
      ...(value?.restricted && objects.RESTRICTED),
    };
    const manifest = objects.binding(name, value?.placement ?? '', subjects, fields);
    return this.#write(this.model.bindings, name, value, manifest);
  }

  set(name: string, value: ModelSet | undefined): Promise<string> {
    const manifest = objects.policySet(
      name,
      value?.members ?? [],
      value?.exclusions,
      requiring(value?.requires),
    );
    return this.#write(this.model.sets, name, value, manifest);
  }

  async page(name: string, clusters: readonly string[] | undefined): Promise<string> {
    const exists = this.model.pages.has(name);
    const done = this.#note(this.model.pages, name, clusters);
    if (!clusters) await this.scene.delete(PLACEMENT_DECISIONS, name);
    else if (exists) await this.scene.decide(name, clusters);
    else await this.scene.create(objects.decision(placementOf(name), clusters, name));
    return done;
  }

  source(source: Source, value: string | undefined): Promise<string> {
    const manifest = objects[source]('input', { value: value ?? '' });
    return this.#write(this.model.sources, source, value, manifest);
  }

  override(name: string, value: ModelOverride | undefined): Promise<string> {
    const patch = [{ op: 'add', path: `/spec/${name}`, value: value?.patch }];
    const effect = value?.patch ? { patches: [{ template: 'settings', patch }] } : { exempt: true };
    const manifest = override(name, value?.clusters ?? [], { policyName: value?.policy, ...effect });
    return this.#write(this.model.overrides, name, value, manifest);
  }

  /** Only a rollout that does not exist yet takes the `annotations`. */
  rollout(name: string, value: ModelRollout | undefined, annotations?: StringMap): Promise<string> {
    const { canaries = [], gated = [], paused = false, maxRemovals }: Partial<ModelRollout> = value ?? {};
    const waves = [
      ...(canaries.length > 0 ? [wave('canary', canaries)] : []),
      ...(gated.length > 0 ? [wave(GATED_WAVE, gated, MANUAL)] : []),
    ];
    const manifest = rollout(name, {
      targetRef: { kind: isSet(name) ? 'PolicySet' : 'Policy', name },
      waves,
      paused,
      maxRemovals,
      maxFailures: this.model.clusters.length,
    });
    return this.#write(this.model.rollouts, name, value, { ...manifest, metadata: { name, annotations } });
  }

  /** As a restore from Git or a backup does: the rollout keeps its annotations, and loses its status. */
  async recreateRollout(name: string): Promise<string> {
    const [value, old] = [this.model.rollouts.get(name), await this.scene.get(POLICY_ROLLOUTS, name)];
    if (!old) throw new Error(`Something deleted the PolicyRollout ${name}.`);
    const { annotations } = metadataOf(old);
    const deleted = await this.rollout(name, undefined);
    return `${deleted}, ${await this.rollout(name, value, annotations)} with ${JSON.stringify(annotations ?? {})}`;
  }

  async requireInNamespace(requires: boolean): Promise<string> {
    this.model.namespaceRequires = requires;
    const done = this.#step(`the namespace requires ${requires ? 'a' : 'no'} rollout`);
    const annotations = { [REQUIRE_ROLLOUT]: requires ? 'true' : null };
    await this.scene.patch(NAMESPACES, this.scene.namespace, { metadata: { annotations } }, '');
    return done;
  }

  async placement(name: string, exists: boolean): Promise<string> {
    const manifest = objects.placement(name);
    this.model.placements[exists ? 'add' : 'delete'](name);
    const done = this.#step(`${name} ${exists ? 'created' : 'deleted'}`);
    await (exists ? this.scene.create(manifest) : this.scene.delete(manifest.resource, name));
    return done;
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

  async #write<K extends string, T>(
    table: Map<K, T>,
    key: K,
    value: T | undefined,
    manifest: objects.Manifest,
  ): Promise<string> {
    const { resource, metadata, body } = manifest;
    const exists = table.has(key);
    const done = this.#note(table, key, value);
    if (value === undefined) await this.scene.delete(resource, metadata.name);
    else if (!exists) await this.scene.create(manifest);
    else {
      const replaced = await this.modify(resource, metadata.name, this.scene.namespace, (current) => {
        const annotations = {
          ...metadataOf(current).annotations,
          [REQUIRE_ROLLOUT]: metadata.annotations?.[REQUIRE_ROLLOUT],
        };
        const kept = { ...objectAt(current, 'metadata'), annotations };
        return this.client.update(resource, { ...body, metadata: kept }).then(versionOf);
      });
      if (!replaced) throw new Error(`Something deleted the ${resource.kind} ${metadata.name}.`);
    }
    return done;
  }

  #note<K extends string, T>(table: Map<K, T>, key: K, value: T | undefined): string {
    if (value === undefined) table.delete(key);
    else table.set(key, value);
    return this.#step(`${key} ${value === undefined ? 'deleted' : JSON.stringify(value)}`);
  }

  #step(what: string): string {
    this.ledger.want(this.model.wanted());
    return `#${this.ledger.timeline.record(this.model)} ${what}`;
  }
}

const requiring = (requires: boolean | undefined): objects.Meta =>
  requires === undefined ? {} : { annotations: { [REQUIRE_ROLLOUT]: String(requires) } };

function specOf({ reads, dialect, revision, random, action, disabled }: ModelPolicy): JsonObject {
  const [open, close] = dialect === 'go' ? ['{{hub', 'hub}}'] : ['<<hub', 'hub>>'];
  const value = reads === 'nothing' ? 'plain' : `${open} ${LOOKUPS[reads]} "" "input" "value" ${close}`;
  const draw = random === 'protected' ? 'protect (randAlpha 12)' : 'randAlpha 12';
  return {
    disabled,
    remediationAction: action,
    ...objects.templates(
      objects.definition({ revision, value, random: random && `${open} ${draw} ${close}` }),
    ),
  };
}
