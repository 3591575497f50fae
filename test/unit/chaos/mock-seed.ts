import { createCipheriv } from 'node:crypto';
import type { JsonObject } from '../../../src/api/json.js';
import { versionOf, type StringMap } from '../../../src/api/object.js';
import { ANNOTATIONS } from '../../../src/api/well-known.js';
import { GATED_WAVE } from '../../chaos/inputs.js';
import { Model, type ModelPolicy, type ModelRollout } from '../../chaos/model.js';
import type { Version } from '../../chaos/recorder.js';
import { OPEN } from '../../chaos/rollouts.js';
import { Timeline } from '../../chaos/timeline.js';
import { problemsInVersions } from '../../chaos/version-checks.js';
import { templates } from '../../support/objects.js';

const IV = Buffer.alloc(16, 2);
const ROLLOUT_UID = 'rollout';

/** How a written replica differs from what the model gives now. */
interface ReplicaFields {
  readonly revision?: number;
  readonly random?: string;
  readonly action?: string;
  readonly compliant?: string;
  readonly receipt?: number;
  readonly annotations?: StringMap;
}

/** Records a seed without a hub: the steps of users, and the writes of an operator, for the policy `p` of the set `s0`. */
export class MockSeed {
  readonly #model = new Model('ns', ['c', 'd']);
  readonly #timeline = new Timeline();
  readonly #versions = { replicas: [] as Version[], rollouts: [] as Version[], keys: [] as Version[] };
  readonly #byHand = new Map<string, number>();
  readonly #replicas = new Map<string, JsonObject>();
  #key = Buffer.alloc(32);

  constructor() {
    this.change((model) => {
      const policy = { reads: 'nothing', dialect: 'go', random: 'protected', action: 'inform' } as const;
      model.policies.set('p', { ...policy, revision: 1, disabled: false });
      model.sets.set('s0', { members: ['p'], exclusions: {} });
      model.bindings.set('b', { placement: 'x', subjects: ['p'], enforces: false, restricted: false });
      model.placements.add('x');
      model.pages.set('x-0', model.clusters);
    });
    this.#newKey();
    this.write('c').write('d');
  }

  problems(): string[] {
    const recording = { timeline: this.#timeline, byHand: this.#byHand, isSharded: false };
    return problemsInVersions({ ...this.#versions, ...recording });
  }

  change(apply: (model: Model) => unknown): this {
    apply(this.#model);
    this.#timeline.record(this.#model);
    return this;
  }

  edit(): this {
    return this.change(({ policies }) =>
      policies.set('p', { ...this.#policy, revision: this.#policy.revision + 1 }),
    );
  }

  requires(): this {
    return this.change(({ policies }) => policies.set('p', { ...this.#policy, requires: true }));
  }

  select(...clusters: string[]): this {
    return this.change(({ pages }) => pages.set('x-0', clusters));
  }

  /** Without a patch, it is an exemption. */
  override(cluster: string, patch?: string): this {
    return this.change(({ overrides }) => overrides.set('o0', { policy: 'p', clusters: [cluster], patch }));
  }

  rollout(fields: Partial<ModelRollout>, name = 'p'): this {
    return this.change(({ rollouts }) => rollouts.set(name, { ...OPEN, ...fields }));
  }

  recreate(): this {
    const old = this.#model.rollouts.get('p') ?? {};
    return this.change(({ rollouts }) => rollouts.clear()).rollout(old);
  }

  approve(revision: number): this {
    this.#timeline.act({ kind: 'wave approval', rollout: 'p', uid: ROLLOUT_UID, revision });
    return this;
  }

  approveRemovals(...clusters: string[]): this {
    this.#timeline.act({ kind: 'removal approval', rollout: 'p', clusters });
    return this;
  }

  restart(): this {
    this.#timeline.act({ kind: 'restart' });
    return this;
  }

  rotate(): this {
    this.#timeline.act({ kind: 'key rotation', cluster: 'c' });
    this.#newKey();
    return this;
  }

  deleteByHand(cluster: string): this {
    this.#byHand.set(versionOf(this.#replicas.get(cluster)!).uid, this.#timeline.now);
    return this.remove(cluster);
  }

  /** The operator shows a revision, for which so many clusters of the manual wave wait. */
  status(revision: number, waiting = 0): this {
    const status = {
      revision,
      fingerprint: 'f',
      observedPolicies: [{ name: 'p', generation: 1 }],
      waves: [{ name: GATED_WAVE, phase: 'AwaitingApproval', waiting }],
    };
    this.#add('rollouts', { metadata: { name: 'p', uid: ROLLOUT_UID }, status });
    return this;
  }

  /** The operator writes the replica. */
  write(cluster: string, fields: ReplicaFields = {}): this {
    const {
      revision = this.#policy.revision,
      random = 'drawn',
      action = 'inform',
      receipt,
      compliant,
    } = fields;
    const cipher = createCipheriv('aes-256-cbc', this.#key, IV);
    const encrypted = Buffer.concat([cipher.update(random), cipher.final()]).toString('base64');
    const spec = { revision, random: `$ocm_encrypted:${encrypted}`, ...this.#model.patches('p', cluster) };
    const annotations = {
      ...fields.annotations,
      [ANNOTATIONS.encryptionIv]: IV.toString('base64'),
      [ANNOTATIONS.receipt]: receipt && JSON.stringify({ rollout: ROLLOUT_UID, revision: receipt }),
    };
    const [existing, resourceVersion] = [this.#replicas.get(cluster), String(this.#versions.replicas.length)];
    const uid = existing ? versionOf(existing).uid : `u${resourceVersion}`;
    const replica = {
      metadata: { namespace: cluster, name: 'ns.p', uid, resourceVersion, annotations },
      spec: { remediationAction: action, ...templates({ spec }) },
      status: { compliant },
    };
    this.#replicas.set(cluster, replica);
    this.#add('replicas', replica);
    return this;
  }

  /** The operator deletes the replica. */
  remove(cluster: string): this {
    this.#add('replicas', this.#replicas.get(cluster)!, true);
    this.#replicas.delete(cluster);
    return this;
  }

  get #policy(): ModelPolicy {
    return this.#model.policies.get('p')!;
  }

  #newKey(): void {
    this.#key = Buffer.alloc(32, this.#versions.keys.length);
    for (const namespace of this.#model.clusters)
      this.#add('keys', {
        metadata: { namespace, name: 'key' },
        data: { key: this.#key.toString('base64') },
      });
  }

  #add(kind: 'replicas' | 'rollouts' | 'keys', object: JsonObject, isDeleted = false): void {
    this.#versions[kind].push({ object, isDeleted, step: this.#timeline.now, at: performance.now() });
  }
}
