import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Page } from 'playwright-core';
import type { JsonObject } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { POLICIES } from '../../src/api/resources.js';
import { shellWords } from '../../src/api/shell-words.js';
import { findServerBinaries } from '../../src/sandbox/tools/server-binaries.js';
import { definition } from './objects.js';
import type { Scene, World } from './world.js';

export const DASHBOARD = { address: { host: '127.0.0.1', port: 0 } };

/** A link that signs in and opens one cell's panel. */
export function panelUrl(world: World, policy: string, cluster: string, token = world.hub.token): string {
  const query = new URLSearchParams({ cell: `${cluster}/${policy}` }).toString();
  return `http://127.0.0.1:${world.operator.dashboardPort}/?${query}#token=${encodeURIComponent(token)}`;
}

export const sectionOf = (page: Page, title: string) =>
  page.locator('#detail section', { has: page.getByRole('heading', { name: title, exact: true }) });

export const entry = (
  kind: string,
  name: string,
  content: JsonObject,
  more: JsonObject = {},
): JsonObject => ({
  complianceType: 'musthave',
  objectDefinition: { apiVersion: 'v1', kind, metadata: { namespace: 'default', name }, ...content },
  ...more,
});

export const wanting = (name: string, ...entries: JsonObject[]): JsonObject =>
  definition({ 'object-templates': entries }, name);

/** Does what the stock agent does. Each message starts with its verdict, and the first is the policy's. */
export async function reportOn(
  scene: Scene,
  root: string,
  cluster: string,
  messages: Record<string, string>,
) {
  const details = Object.entries(messages).map(([name, message]) => ({
    templateMeta: { name },
    compliant: message.split(';')[0],
    history: [{ message, lastTimestamp: '2026-01-02T03:04:05Z', eventName: 'e' }],
  }));
  await scene.replica(root, cluster);
  await scene.patchStatus(
    POLICIES,
    scene.replicaName(root),
    { compliant: details[0]!.compliant, details },
    cluster,
  );
}

/** Runs a line as a user would who has pasted it, with an editor that changes nothing. It rejects if that fails. */
export async function paste({ hub }: World, line: string): Promise<string> {
  const { kubectl } = await findServerBinaries();
  const aliases = [
    `alias kubectl=${shellWords([shellWords([kubectl])])}`,
    `alias policy-propagator=${shellWords([shellWords([process.execPath, projectPath('bin/policy-propagator.js')])])}`,
  ];
  const env = {
    HOME: hub.folder.path,
    PATH: process.env.PATH,
    KUBECONFIG: hub.kubeconfigPath,
    KUBE_EDITOR: 'true',
  };
  const { stdout, stderr } = await promisify(execFile)('sh', ['-c', [...aliases, line].join('\n')], { env });
  return stdout + stderr;
}
