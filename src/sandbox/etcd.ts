import { randomUUID } from 'node:crypto';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import type { Authority } from './authority.js';
import { EtcdGateway } from './etcd-gateway.js';
import { whileFrozen } from './frozen.js';
import { launchUntilReady, type Attempt } from './launch-until-ready.js';
import { launch, toFlags } from './launch.js';
import { answersOk, freePort, LOOPBACK } from './loopback.js';
import { removeFolder, type ScratchFolder } from './scratch-folder.js';

interface EtcdOptions {
  readonly binary: string;
  readonly folder: ScratchFolder;
  readonly authority: Authority;
  readonly notifiesProgress?: boolean;
  readonly signal?: AbortSignal;
}

/** What stays the same when etcd is started again. */
interface Place {
  readonly url: string;
  readonly peerUrl: string;
  readonly dataFolder: string;
}

export interface Snapshot {
  /** A copy of etcd's data folder. */
  readonly path: string;
}

export interface RestoreOptions {
  /**
   * Moves the revision past every one that was given out, and compacts there, as `etcdutl snapshot restore
   * --bump-revision --mark-compacted` does. Otherwise the revision goes back to the snapshot's.
   */
  readonly bumpRevision?: boolean;
}

export interface Etcd {
  readonly url: string;
  /** The paths of what a client needs in order to connect. */
  readonly files: { readonly ca: string; readonly cert: string; readonly key: string };
  /** Discards every revision before the present one. */
  readonly compact: () => Promise<void>;
  readonly saveKeys: EtcdGateway['saveKeys'];
  readonly snapshot: () => Promise<Snapshot>;
  /** No API server may be running. */
  readonly restore: (snapshot: Snapshot, options?: RestoreOptions) => Promise<void>;
  readonly stop: () => Promise<void>;
}

const BUMP_MARGIN = 100;
/** As kubeadm sets it. Later versions of etcd drop this name, and refuse an unknown flag but not a variable. */
const PROGRESS_ENV = {
  ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL: '5s',
};

/**
 * Starts a single, disposable member. It demands client certificates even on loopback: that keeps out the
 * machine's other users, and no sandbox can mistake another's etcd for its own.
 */
export async function startEtcd(options: EtcdOptions): Promise<Etcd> {
  const { binary, folder, authority, notifiesProgress, signal } = options;
  const identity = await authority.issue({
    commonName: 'etcd',
    usages: ['server', 'client'],
    hosts: [LOOPBACK],
  });
  const tls = { ca: authority.ca, ...identity };
  const files: Etcd['files'] = {
    ca: folder.write('etcd-ca.crt', tls.ca),
    cert: folder.write('etcd.crt', tls.cert),
    key: folder.write('etcd.key', tls.key),
  };

  const newFolder = (): string => join(folder.path, `etcd-${randomUUID()}`);
  const launchAt = (place: Place): Attempt & Place => {
    const { url, peerUrl, dataFolder } = place;
    const flags = toFlags({
      'data-dir': dataFolder,
      'listen-client-urls': url,
      'advertise-client-urls': url,
      'listen-peer-urls': peerUrl,
      'initial-advertise-peer-urls': peerUrl,
      'initial-cluster': `default=${peerUrl}`,
      'client-cert-auth': true,
      'trusted-ca-file': files.ca,
      'cert-file': files.cert,
      'key-file': files.key,
      'peer-client-cert-auth': true,
      'peer-trusted-ca-file': files.ca,
      'peer-cert-file': files.cert,
      'peer-key-file': files.key,
      'unsafe-no-fsync': true,
      'quota-backend-bytes': 8 * 2 ** 30,
    });
    // None of the user's ETCD_* variables may reach it. Before 3.5, etcd needs this one to run on Arm.
    const env = {
      ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }),
      ...(notifiesProgress && PROGRESS_ENV),
    };

    return { ...place, child: launch(binary, flags, env), isReady: () => answersOk(`${url}/health`, tls) };
  };
  const freeUrl = async (): Promise<string> => `https://${LOOPBACK}:${await freePort()}`;
  let current = await launchUntilReady(
    'etcd',
    async () => launchAt({ url: await freeUrl(), peerUrl: await freeUrl(), dataFolder: newFolder() }),
    signal,
  );
  const gateway = new EtcdGateway(current.url, tls);
  let highestRevision = 0;
  const stop = async (): Promise<void> => {
    await current.child.stop('SIGKILL');
  };

  return {
    url: current.url,
    files,
    compact: () => gateway.compact(),
    saveKeys: () => gateway.saveKeys(),
    snapshot: async () => {
      const path = newFolder();
      await whileFrozen(current.child, () => copyData(current.dataFolder, path));
      return { path };
    },
    restore: async ({ path }, { bumpRevision = false } = {}) => {
      highestRevision = Math.max(highestRevision, await gateway.revision());
      await stop();
      removeFolder(current.dataFolder);
      await copyData(path, current.dataFolder);
      await launchUntilReady('etcd', () => (current = launchAt(current)));
      if (!bumpRevision) return;
      await gateway.advanceTo(highestRevision + BUMP_MARGIN);
      await gateway.compact();
    },
    stop,
  };
}

/** A `.tmp` file is 64 MB that etcd has reserved for its next log. */
function copyData(from: string, to: string): Promise<void> {
  return cp(from, to, { recursive: true, filter: (path) => !path.endsWith('.tmp') });
}
