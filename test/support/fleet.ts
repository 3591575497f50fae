import { execFile } from 'node:child_process';
import { once } from 'node:events';
import type { AddressInfo, Server, Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { stringAt } from '../../src/api/json.js';
import { keyOf, versionOf } from '../../src/api/object.js';
import { projectPath } from '../../src/api/project-path.js';
import { LEASES, NAMESPACES, SECRETS, SERVICE_ACCOUNTS, SYNC_TARGETS } from '../../src/api/resources.js';
import { CLUSTER_ROLE_BINDINGS, OWNER_LABEL, ROLE_BINDINGS } from '../../src/api/sync-target-names.js';
import { USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { unlessNotFound } from '../../src/kube/errors.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { LOOPBACK } from '../../src/sandbox/loopback.js';

export interface Ran {
  readonly code: unknown;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs the built `cluster` command against this hub. */
export function runCluster(hub: Hub, ...args: string[]): Promise<Ran> {
  const command = [
    projectPath('bin/policy-propagator.js'),
    'cluster',
    ...args,
    '--kubeconfig',
    hub.kubeconfigPath,
  ];
  return new Promise((resolve) =>
    execFile(process.execPath, command, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout, stderr }),
    ),
  );
}

export async function forThisTest<T extends { stop(): Promise<unknown> }>(starting: Promise<T>): Promise<T> {
  const started = await starting;
  onTestFinished(async () => void (await started.stop()));
  return started;
}

/** Listens on loopback until the test ends, and resolves to the host and port. */
export async function listen(server: Server): Promise<string> {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => undefined)));
  await once(server.listen(0, LOOPBACK), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `${LOOPBACK}:${(server.address() as AddressInfo).port}`;
}

export async function idOf({ client }: Hub): Promise<string> {
  return stringAt(await client.get(NAMESPACES, { name: 'kube-system' }), 'metadata', 'uid')!;
}

/** Each object that a join makes on these servers, with a version that changes when its content does. */
export async function madeByJoins(...servers: Hub[]): Promise<string[]> {
  const ours = { labelSelector: OWNER_LABEL };
  const kinds = [
    ...[SECRETS, SERVICE_ACCOUNTS, CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS].map((kind) => [kind, ours] as const),
    [LEASES, { namespace: USUAL_NAMESPACE }] as const,
    [SYNC_TARGETS, {}] as const,
  ];
  const lines: string[] = [];
  for (const { client } of servers) {
    for (const [resource, selection] of kinds) {
      for (const object of (await unlessNotFound(client.list(resource, selection))) ?? []) {
        const version =
          resource === SYNC_TARGETS ? JSON.stringify(object.spec) : versionOf(object).resourceVersion;
        lines.push(`${resource.kind} ${keyOf(versionOf(object))} ${version}`);
      }
    }
  }
  return lines;
}
