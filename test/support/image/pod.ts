import { expect, onTestFailed, onTestFinished } from 'vitest';
import { objectAt } from '../../../src/api/json.js';
import { CONFIG_MAPS, namespaced } from '../../../src/api/resources.js';
import { bearerCredentials } from '../../../src/kube/connection.js';
import { Teardown } from '../../../src/runtime/teardown.js';
import type { Hub } from '../../../src/sandbox/hub.js';
import { lastLines, type Exit } from '../../../src/sandbox/launch.js';
import { answersOk, LOOPBACK } from '../../../src/sandbox/loopback.js';
import { ScratchFolder } from '../../../src/sandbox/scratch-folder.js';
import { waitFor } from '../../../src/sandbox/wait-for.js';
import { eventually } from '../eventually.js';
import type { Image } from './build.js';
import { startContainer, type Container } from './container.js';
import { startPodNetwork } from './network.js';
import { podSchema, type PodObject } from './pod-spec.js';
import { environmentOf, expand } from './pod-values.js';
import { Volumes } from './volumes.js';

const DEPLOYMENTS = namespaced('apps/v1', 'Deployment', 'deployments');
const PODS = namespaced('v1', 'Pod', 'pods');

interface PodOptions {
  readonly image: Image;
  readonly cluster: Hub;
  /** The Deployment, which must have been applied to the cluster. */
  readonly namespace: string;
  readonly name: string;
  /** The URLs of the servers on loopback that the pod can reach, besides its cluster's. */
  readonly reaches?: readonly string[];
}

export interface Pod {
  readonly container: Container;
  /** The port on this machine's loopback that leads to one of the pod's, given by name or number. */
  readonly hostPort: (port: string | number) => number;
  /** Waits until each probe that the pod has passes, and fails if the process ends first. */
  readonly passesProbes: () => Promise<void>;
  /** Renews the volumes and the token, and waits until the server refuses the old token. */
  readonly rotate: () => Promise<void>;
  /** Sends SIGTERM to PID 1, and waits no longer than the pod's grace period. */
  readonly terminate: () => Promise<Exit>;
}

/** Creates the Deployment's Pod, to which the API server adds its defaults and the token's volume. */
async function createPod({ cluster, namespace, name }: PodOptions): Promise<PodObject> {
  const template = objectAt(await cluster.client.get(DEPLOYMENTS, { namespace, name }), 'spec', 'template');
  const authority = { namespace, name: 'kube-root-ca.crt' };
  if (!(await cluster.client.get(CONFIG_MAPS, authority)))
    await cluster.client.create(CONFIG_MAPS, { metadata: authority, data: { 'ca.crt': cluster.ca } });
  const metadata = { ...objectAt(template, 'metadata'), namespace, generateName: `${name}-` };
  return podSchema.parse(await cluster.client.create(PODS, { ...template, metadata }));
}

/** Waits until the server refuses the token, which it remembers as valid for some seconds. */
export async function refuses(cluster: Hub, token: string): Promise<void> {
  const client = cluster.client.withCredentials(bearerCredentials(() => token));
  await eventually(() =>
    expect(client.request({ method: 'GET', path: '/api' })).rejects.toThrow('Unauthorized'),
  ).finally(() => client.close());
}

/** Does a kubelet's part for one pod of a Deployment, until the test ends. */
export async function startPod(options: PodOptions): Promise<Pod> {
  const { image, cluster, reaches = [] } = options;
  const teardown = new Teardown();
  onTestFinished(() => teardown.run());
  const pod = await createPod(options);
  const [spec] = pod.spec.containers;

  const folder = new ScratchFolder();
  teardown.add(() => folder.remove());
  const volumes = new Volumes(cluster, pod, folder.path);
  await volumes.refresh();
  const inbound = spec.ports.map(({ containerPort }) => containerPort);
  const outbound = [cluster.server, ...reaches].map((url) => Number(new URL(url).port));
  const network = await startPodNetwork({ inbound, outbound }, teardown);
  const env = await environmentOf(cluster, pod);
  const container = await startContainer(image, {
    command: [...(spec.command ?? image.Entrypoint), ...spec.args].map((word) => expand(word, env)),
    env,
    hostname: pod.metadata.name,
    enterNetwork: network.enter,
    mounts: spec.volumeMounts.map(({ name, mountPath, readOnly }) => ({
      source: volumes.folderOf(name),
      target: mountPath,
      readOnly,
    })),
  });
  teardown.add(async () => void (await container.stop('SIGKILL')));
  onTestFailed(() => console.error(`${pod.metadata.name}:\n${container.logs().slice(-4000)}`));

  const hostPort = (port: string | number): number =>
    network.hostPort(spec.ports.find(({ name }) => name === port)?.containerPort ?? Number(port));
  return {
    container,
    hostPort,
    passesProbes: async () => {
      for (const probe of [spec.startupProbe, spec.livenessProbe, spec.readinessProbe]) {
        if (!probe) continue;
        const url = `http://${LOOPBACK}:${hostPort(probe.httpGet.port)}${probe.httpGet.path}`;
        await waitFor(url, () => !container.isRunning() || answersOk(url));
      }
      expect(container.isRunning(), lastLines(container)).toBe(true);
    },
    rotate: async () => {
      const revoked = await volumes.refresh();
      expect(revoked).not.toEqual([]);
      for (const token of revoked) await refuses(cluster, token);
    },
    terminate: async () => {
      expect(container.isRunning(), lastLines(container)).toBe(true);
      process.kill(container.hostPid, 'SIGTERM');
      const timeoutMs = pod.spec.terminationGracePeriodSeconds * 1000;
      await waitFor('the pod to stop', () => !container.isRunning(), { timeoutMs });
      return container.exit;
    },
  };
}
