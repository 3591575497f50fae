import { join } from 'node:path';
import { projectPath } from '../../../src/api/project-path.js';
import type { Teardown } from '../../../src/runtime/teardown.js';
import { launchUntilReady } from '../../../src/sandbox/launch-until-ready.js';
import { launch } from '../../../src/sandbox/launch.js';
import { freePort, LOOPBACK } from '../../../src/sandbox/loopback.js';
import { ScratchFolder } from '../../../src/sandbox/scratch-folder.js';

/** It is not 127.0.0.1, so a server that listens only there is out of reach, as it is in a pod. */
export const POD_IP = '127.0.0.2';

const RELAY = [process.execPath, projectPath('test/support/image/relay.js')];
const STARTED = /Relaying as process (\d+)\./;

export interface PodNetwork {
  /** A command that runs its arguments in this network. */
  readonly enter: readonly string[];
  /** The port on this machine's loopback that leads to a port of the pod. */
  readonly hostPort: (podPort: number) => number;
}

interface Routes {
  /** The pod's ports that can be reached from outside. */
  readonly inbound: readonly number[];
  /** The ports on this machine's loopback that the pod can reach, at the same address. */
  readonly outbound: readonly number[];
}

/**
 * Makes a network namespace that has only loopback, so that a pod can listen on the ports that its manifest
 * names. A relay on each side passes connections through Unix sockets.
 */
export async function startPodNetwork(
  { inbound, outbound }: Routes,
  teardown: Teardown,
): Promise<PodNetwork> {
  const folder = new ScratchFolder();
  teardown.add(() => folder.remove());
  const socket = (direction: string, port: number) => ({ path: join(folder.path, `${direction}-${port}`) });
  const relay = ([program = '', ...args]: readonly string[], routes: readonly object[]) => {
    const child = launch(program, [...args, JSON.stringify(routes)]);
    teardown.add(async () => void (await child.stop()));
    return { child, isReady: () => Promise.resolve(STARTED.test(child.logs())) };
  };

  const inside = await launchUntilReady("The pod's network", () =>
    relay(
      ['bwrap', '--unshare-user', '--unshare-net', '--dev-bind', '/', '/', ...RELAY],
      [
        ...inbound.map((port) => ({ listen: socket('in', port), connect: { host: POD_IP, port } })),
        ...outbound.map((port) => ({ listen: { host: LOOPBACK, port }, connect: socket('out', port) })),
      ],
    ),
  );
  const hostPorts = new Map<number, number>();
  await launchUntilReady('The relay', async () => {
    for (const port of inbound) hostPorts.set(port, await freePort());
    // The TCP ports come first, so that an attempt which finds one taken leaves no socket file behind.
    return relay(RELAY, [
      ...[...hostPorts].map(([own, port]) => ({
        listen: { host: LOOPBACK, port },
        connect: socket('in', own),
      })),
      ...outbound.map((port) => ({ listen: socket('out', port), connect: { host: LOOPBACK, port } })),
    ]);
  });

  const holder = STARTED.exec(inside.child.logs())?.[1];
  return {
    enter: ['nsenter', `--target=${holder}`, '--user', '--net', '--preserve-credentials'],
    hostPort: (podPort) => {
      const port = hostPorts.get(podPort);
      if (port === undefined) throw new Error(`The pod does not declare the port ${podPort}.`);
      return port;
    },
  };
}
