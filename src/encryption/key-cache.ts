import { keyOf } from '../api/object.js';
import { SECRETS } from '../api/resources.js';
import { KEY_SECRET_NAME } from '../api/well-known.js';
import type { KubeClient } from '../kube/client.js';
import { byName } from '../kube/paths.js';
import type { InformerGroup } from '../runtime/cache/informer-group.js';
import type { Informer } from '../runtime/cache/informer.js';
import { keysOf, parseKeySecret, type KeySecret } from './key-secret.js';
import { announcedClusters, announcementOf } from './rotation.js';

/** The key Secrets of all clusters, and no other Secret. */
export class KeyCache {
  readonly informer: Informer<KeySecret>;

  constructor(client: KubeClient, informers: InformerGroup) {
    this.informer = informers.add({
      client,
      resource: SECRETS,
      fieldSelector: byName(KEY_SECRET_NAME),
      transform: parseKeySecret,
    });
  }

  of(cluster: string): KeySecret | undefined {
    return this.informer.store.get(keyOf({ namespace: cluster, name: KEY_SECRET_NAME }));
  }

  /** The cluster's key and then its previous one, which are those that its agent can decrypt with. */
  keysOf(cluster: string): Uint8Array[] {
    return keysOf(this.of(cluster));
  }

  refresh(cluster: string, signal: AbortSignal): Promise<void> {
    return this.informer.refresh({ namespace: cluster, name: KEY_SECRET_NAME }, signal);
  }

  /** Whether a trigger-update value announces the present key of some cluster. */
  isAnnouncement(triggerUpdate: string): boolean {
    return announcedClusters(triggerUpdate).some((cluster) => {
      const secret = this.of(cluster);
      return secret !== undefined && triggerUpdate === announcementOf(cluster, secret.lastRotated);
    });
  }
}
