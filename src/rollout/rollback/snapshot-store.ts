import { hash } from 'node:crypto';
import { messageOf } from '../../api/errors.js';
import { stringAt } from '../../api/json.js';
import { versionOf, type ObjectName } from '../../api/object.js';
import { POLICY_ROLLOUTS, ROLLOUT_SNAPSHOTS } from '../../api/resources.js';
import type { SnapshotRef } from '../../api/rollout-status.js';
import type { Rollout } from '../../api/rollout.js';
import { LABELS } from '../../api/well-known.js';
import type { KubeClient } from '../../kube/client.js';
import { hasStatus, unlessNotFound } from '../../kube/errors.js';
import { decryptSnapshot, encryptSnapshot, type Snapshot } from './snapshot.js';

/** Well under what etcd takes in one object. */
const PART_LENGTH = 512 * 1024;

/** Trying again cannot help. */
export class SnapshotLostError extends Error {
  readonly code = 'ERR_SNAPSHOT_LOST';
}

const idOf = (text: string): string => hash('sha256', text, 'hex').slice(0, 32);

function partsOf({ namespace, name }: Rollout, { id, parts }: SnapshotRef): ObjectName[] {
  const stem = name.slice(0, 200).replace(/[.-]+$/, '');
  return Array.from({ length: parts }, (_, index) => ({
    namespace,
    name: `${stem}-${id.slice(0, 12)}-${index}`,
  }));
}

/**
 * Keeps snapshots in RolloutSnapshots, which their rollout owns and nobody edits. Only the one whose digest is in the
 * rollout's status is ever read, so a write that was cut off does no harm, and neither does a forged object.
 */
export class SnapshotStore {
  readonly #client: KubeClient;
  readonly #key: string;

  constructor(client: KubeClient, rolloutKey: string) {
    this.#client = client;
    this.#key = rolloutKey;
  }

  async write(rollout: Rollout, snapshot: Snapshot, signal: AbortSignal): Promise<SnapshotRef> {
    const text = await encryptSnapshot(snapshot, this.#key);
    const parts = Math.ceil(text.length / PART_LENGTH);
    const ref = { id: idOf(text), parts, bytes: text.length, revision: snapshot.revision };
    const { apiVersion, kind } = POLICY_ROLLOUTS;
    const ownerReferences = [{ apiVersion, kind, name: rollout.name, uid: rollout.uid }];
    for (const [index, name] of partsOf(rollout, ref).entries()) {
      const metadata = { ...name, labels: { [LABELS.rolloutUid]: rollout.uid }, ownerReferences };
      const data = text.slice(index * PART_LENGTH, (index + 1) * PART_LENGTH);
      await this.#client.create(ROLLOUT_SNAPSHOTS, { metadata, data }, { signal }).catch((error: unknown) => {
        throw hasStatus(error, 404)
          ? new Error('the hub lacks the RolloutSnapshot CRD from crds/propagator')
          : error;
      });
    }
    return ref;
  }

  async read(rollout: Rollout, ref: SnapshotRef, signal: AbortSignal): Promise<Snapshot> {
    let text = '';
    for (const part of partsOf(rollout, ref)) {
      const object = await this.#client.get(ROLLOUT_SNAPSHOTS, part, { signal });
      if (!object) throw new SnapshotLostError(`the RolloutSnapshot ${part.name} is gone`);
      text += stringAt(object, 'data') ?? '';
    }
    if (idOf(text) !== ref.id) throw new SnapshotLostError('its RolloutSnapshots have been replaced');
    return decryptSnapshot(text, this.#key).catch((error: unknown) => {
      throw new SnapshotLostError(`the Secret policy-rollout-key does not open it (${messageOf(error)})`);
    });
  }

  /** Deletes the rollout's RolloutSnapshots, other than those of `kept`. */
  async deleteOthers(rollout: Rollout, kept: readonly SnapshotRef[], signal: AbortSignal): Promise<void> {
    const { namespace, uid } = rollout;
    const names = new Set(kept.flatMap((ref) => partsOf(rollout, ref)).map(({ name }) => name));
    const selection = { namespace, labelSelector: `${LABELS.rolloutUid}=${uid}`, metadataOnly: true, signal };
    for (const object of (await unlessNotFound(this.#client.list(ROLLOUT_SNAPSHOTS, selection))) ?? []) {
      const part = versionOf(object);
      if (!names.has(part.name)) await this.#client.delete(ROLLOUT_SNAPSHOTS, part, { signal });
    }
  }
}
