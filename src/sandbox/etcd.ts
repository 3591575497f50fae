import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import type { Authority } from './authority.js';
import { launch, toFlags } from './launch.js';
import { answersOk, freePort, LOOPBACK, requestText } from './loopback.js';
import type { ScratchFolder } from './scratch-folder.js';
import { startServer } from './start-server.js';

interface EtcdOptions {
  readonly binary: string;
  readonly folder: ScratchFolder;
  readonly authority: Authority;
  readonly signal?: AbortSignal;
}

export interface Etcd {
  readonly url: string;
  /** The paths of what a client needs in order to connect. */
  readonly files: { readonly ca: string; readonly cert: string; readonly key: string };
  /** Discards every revision before the present one. */
  readonly compact: () => Promise<void>;
  readonly stop: () => Promise<void>;
}

const PutResponse = z.object({ header: z.object({ revision: z.string() }) });

/**
 * Starts a single, disposable member. It demands client certificates even on loopback: that keeps out the
 * machine's other users, and no sandbox can mistake another's etcd for its own.
 */
export async function startEtcd({ binary, folder, authority, signal }: EtcdOptions): Promise<Etcd> {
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

  const { child, url } = await startServer(
    'etcd',
    async () => {
      const url = `https://${LOOPBACK}:${await freePort()}`;
      const peerUrl = `https://${LOOPBACK}:${await freePort()}`;
      const flags = toFlags({
        'data-dir': join(folder.path, `etcd-${randomUUID()}`),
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
      const env = process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {};
      return { url, child: launch(binary, flags, env), isReady: () => answersOk(`${url}/health`, tls) };
    },
    signal,
  );

  return {
    url,
    files,
    compact: async () => {
      // The write makes a new revision, as compacting twice at the same one is an error.
      const put = await requestText(`${url}/v3/kv/put`, { tls, body: { key: btoa('/sandbox/compaction') } });
      const { revision } = PutResponse.parse(JSON.parse(put)).header;
      await requestText(`${url}/v3/kv/compaction`, { tls, body: { revision, physical: true } });
    },
    stop: async () => {
      await child.stop('SIGKILL');
    },
  };
}
