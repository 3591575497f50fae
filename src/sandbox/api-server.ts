import { randomBytes } from 'node:crypto';
import { generateRsaKeyPair } from '../runtime/pki/keys.js';
import type { Authority } from './authority.js';
import type { Etcd } from './etcd.js';
import { type Attempt, launchUntilReady } from './launch-until-ready.js';
import { launch, toFlags } from './launch.js';
import { answersOk, freePort, LOOPBACK } from './loopback.js';
import type { ScratchFolder } from './scratch-folder.js';

interface ApiServerOptions {
  /** Names its files and its etcd prefix. Servers with different names can share a folder and an etcd. */
  readonly name: string;
  readonly binary: string;
  readonly folder: ScratchFolder;
  readonly authority: Authority;
  readonly etcd: Etcd;
  /** Added after the sandbox's own flags. */
  readonly flags?: readonly string[];
  /** Cancels the first start only. */
  readonly signal?: AbortSignal;
}

interface ApiServer {
  readonly url: string;
  /** The bearer token of `admin`, a member of `system:masters`. */
  readonly token: string;
  /** Kills the server, as a crash would. A graceful stop would wait for every open watch. */
  readonly stop: () => Promise<void>;
  /** Starts a stopped server again, with the same address, data and credentials. */
  readonly start: () => Promise<void>;
}

export async function startApiServer(options: ApiServerOptions): Promise<ApiServer> {
  const { binary, authority, flags = [], signal } = options;
  const token = randomBytes(24).toString('base64url');
  const ownFlags = await configure(options, token);

  const launchOn = (port: number): Attempt & { port: number } => ({
    port,
    child: launch(binary, [...ownFlags, `--secure-port=${port}`, ...flags]),
    isReady: () => answersOk(`https://${LOOPBACK}:${port}/readyz`, { ca: authority.ca }),
  });
  let current = await launchUntilReady('kube-apiserver', async () => launchOn(await freePort()), signal);

  return {
    url: `https://${LOOPBACK}:${current.port}`,
    token,
    stop: async () => {
      await current.child.stop('SIGKILL');
    },
    start: async () => {
      if (current.child.isRunning()) return;
      await launchUntilReady('kube-apiserver', () => (current = launchOn(current.port)));
    },
  };
}

/** Writes the server's credentials, and returns every flag but the port. */
async function configure(
  { name, folder, authority, etcd }: ApiServerOptions,
  token: string,
): Promise<string[]> {
  const [serving, signing] = await Promise.all([
    authority.issue({ commonName: name, usages: ['server'], hosts: [LOOPBACK, 'localhost'] }),
    generateRsaKeyPair(),
  ]);
  const write = (file: string, content: string): string => folder.write(`${name}-${file}`, content);
  return toFlags({
    'bind-address': LOOPBACK,
    'advertise-address': LOOPBACK,
    // The `kubernetes` Service cannot have a loopback endpoint.
    'endpoint-reconciler-type': 'none',
    'service-cluster-ip-range': '10.0.0.0/24',
    'etcd-servers': etcd.url,
    'etcd-prefix': `/${name}`,
    'etcd-cafile': etcd.files.ca,
    'etcd-certfile': etcd.files.cert,
    'etcd-keyfile': etcd.files.key,
    'tls-cert-file': write('serving.crt', serving.cert),
    'tls-private-key-file': write('serving.key', serving.key),
    'authorization-mode': 'RBAC',
    'client-ca-file': write('client-ca.crt', authority.ca),
    'token-auth-file': write('tokens.csv', `${token},admin,admin,system:masters\n`),
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-account-key-file': write('service-account.pub', signing.publicKey),
    'service-account-signing-key-file': write('service-account.key', signing.privateKey),
  });
}
