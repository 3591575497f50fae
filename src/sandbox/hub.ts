import type { JsonObject } from '../api/json.js';
import { projectPath } from '../api/project-path.js';
import { KubeClient } from '../kube/client.js';
import { connectionFromToken } from '../kube/connection.js';
import type { Identity } from '../runtime/pki/certificates.js';
import { withTeardown, type Teardown } from '../runtime/teardown.js';
import { startApiServer } from './api-server.js';
import { createSandboxAuthority } from './authority.js';
import { startControllerManager } from './controller-manager.js';
import { installCrds } from './crds.js';
import { startEtcd, type RestoreOptions, type Snapshot } from './etcd.js';
import { formatKubeconfig } from './kubeconfig.js';
import { createKubectl, type Kubectl } from './kubectl.js';
import { ScratchFolder } from './scratch-folder.js';
import { findControllerManager, findServerBinaries, type ServerBinaries } from './tools/server-binaries.js';

export interface HubOptions {
  /** A folder of CRDs to install, or `false` for none. By default, the project's `crds`. */
  readonly crds?: string | false;
  readonly apiServerFlags?: readonly string[];
  /** Controllers of kube-controller-manager to run, such as `garbagecollector` and `namespace`. By default, none. */
  readonly controllers?: readonly string[];
  /** Has etcd report its revision every five seconds, as on a kubeadm cluster, so that quiet watches get bookmarks. */
  readonly notifiesProgress?: boolean;
  /** By default, those of `findServerBinaries`. */
  readonly binaries?: ServerBinaries;
  /** Cancels the start. It does not stop a hub that is up. */
  readonly signal?: AbortSignal;
}

/** A real API server with RBAC. Every credential here is that of a cluster admin. */
export interface Hub {
  readonly server: string;
  readonly ca: string;
  readonly token: string;
  readonly clientCertificate: Identity;
  readonly kubeconfigPath: string;
  readonly client: KubeClient;
  readonly kubectl: Kubectl;
  /** Private to this hub, and removed with it. */
  readonly folder: ScratchFolder;
  /** Writes a kubeconfig with another `user` stanza, such as `{ token }`, and returns its path. */
  readonly writeKubeconfig: (name: string, user: JsonObject) => string;
  /** Kills the API server, as a crash would. */
  readonly stopApiServer: () => Promise<void>;
  /** Brings it back with the same address, data and credentials. */
  readonly startApiServer: () => Promise<void>;
  /** Compacts etcd. The API server's watch cache still serves older versions until it restarts. */
  readonly compact: () => Promise<void>;
  /** Resolves to a function that puts all objects back as they are now, past any finalizer and with no restart. */
  readonly saveObjects: () => Promise<() => Promise<void>>;
  /** Backs etcd up while the hub keeps running. The backup is removed with the hub. */
  readonly snapshot: () => Promise<Snapshot>;
  /** Stops the servers, replaces etcd's data, and starts them at the same address. A snapshot can be used again. */
  readonly restore: (snapshot: Snapshot, options?: RestoreOptions) => Promise<void>;
  /** Ends the servers and removes their files. Safe to repeat. */
  readonly stop: () => Promise<void>;
}

/** Starts etcd and kube-apiserver on loopback. If that fails, nothing is left behind. */
export function startHub(options: HubOptions = {}): Promise<Hub> {
  return withTeardown((teardown) => assembleHub(options, teardown));
}

async function assembleHub(options: HubOptions, teardown: Teardown): Promise<Hub> {
  const { crds = projectPath('crds'), apiServerFlags: flags, controllers = [], signal } = options;
  const binaries = options.binaries ?? (await findServerBinaries({ signal }));
  const managerBinary = controllers.length > 0 ? findControllerManager(binaries) : undefined;
  const authority = await createSandboxAuthority();
  const clientCertificate = await authority.issue({
    commonName: 'admin',
    organizations: ['system:masters'],
    usages: ['client'],
  });

  const folder = new ScratchFolder();
  teardown.add(() => folder.remove());
  const shared = { folder, authority, signal };
  const etcd = await startEtcd({
    ...shared,
    binary: binaries.etcd,
    notifiesProgress: options.notifiesProgress,
  });
  teardown.add(etcd.stop);
  const apiServer = await startApiServer({ ...shared, name: 'hub', binary: binaries.apiServer, etcd, flags });
  teardown.add(apiServer.stop);

  const access = { server: apiServer.url, ca: authority.ca, token: apiServer.token };
  const client = new KubeClient(connectionFromToken(access));
  teardown.add(() => client.close());
  if (crds !== false) await installCrds(client, crds, signal);

  const kubeconfigFor = (name: string, user: JsonObject): string =>
    formatKubeconfig({ ...access, name, user });
  const kubeconfigPath = folder.write('kubeconfig', kubeconfigFor('admin', { token: access.token }));
  const manager =
    managerBinary === undefined
      ? undefined
      : teardown.own(
          await startControllerManager({ binary: managerBinary, kubeconfigPath, controllers, signal }),
        );
  return {
    ...access,
    clientCertificate,
    kubeconfigPath,
    client,
    kubectl: createKubectl({ binary: binaries.kubectl, kubeconfigPath, home: folder.path }),
    folder,
    writeKubeconfig: (name, user) => folder.write(`${name}.kubeconfig`, kubeconfigFor(name, user)),
    stopApiServer: apiServer.stop,
    startApiServer: apiServer.start,
    compact: etcd.compact,
    saveObjects: etcd.saveKeys,
    snapshot: etcd.snapshot,
    restore: async (snapshot, restoreOptions) => {
      await Promise.all([manager?.stop(), apiServer.stop()]);
      await etcd.restore(snapshot, restoreOptions);
      await apiServer.start();
      await manager?.start();
    },
    stop: () => teardown.run(),
  };
}
