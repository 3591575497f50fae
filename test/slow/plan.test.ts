import { execFile } from 'node:child_process';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { SET_BINDINGS } from '../../src/api/cluster-resources.js';
import { stringAt } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import {
  CONFIG_MAPS,
  NAMESPACES,
  PLACEMENTS,
  POLICIES,
  POLICY_PLANS,
  SECRETS,
} from '../../src/api/resources.js';
import { AGENT_SECRET } from '../../src/api/sync-target-names.js';
import { MEMBER_NAMESPACE, USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { connectionFromToken } from '../../src/kube/connection.js';
import { startAgent } from '../../src/operator/agent.js';
import { createLogger } from '../../src/runtime/logger.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { joinCluster } from '../../src/standalone/membership/join.js';
import { requestToken } from '../../src/token/stored-token.js';
import { binding, definition, manifest, policy, templates } from '../support/objects.js';
import { rollout } from '../support/rollout.js';
import { borrowMember } from '../support/shared-servers.js';
import { eventually, World, type Scene } from '../support/world.js';

const world = new World({ operator: { standalone: { namespace: USUAL_NAMESPACE } } });
const members: Record<string, Hub> = {};
let agent, scene: Scene;

async function runAgent(): Promise<void> {
  const secret = await members.west.client.get(SECRETS, { namespace: MEMBER_NAMESPACE, name: AGENT_SECRET });
  agent = await startAgent({
    cluster: 'west',
    hubKubeconfig: members.west.folder.write('hub.kubeconfig', atob(stringAt(secret, 'data', 'kubeconfig'))),
    member: connectionFromToken(members.west),
    log: createLogger({ level: 'silent', encoder: 'json' }),
  });
}

beforeAll(async () => {
  await world.start();
  await world.client.create(NAMESPACES, { metadata: { name: USUAL_NAMESPACE } });
  for (const name of ['east', 'west']) {
    members[name] = await borrowMember();
    await joinCluster({
      name,
      hub: world.client,
      member: members[name].client,
      agent: name === 'west',
      heartbeatSeconds: 2,
      labels: { real: 'yes' },
    });
  }
  await runAgent();
  scene = await world.scene(0);
  const predicates = [{ requiredClusterSelector: { labelSelector: { matchLabels: { real: 'yes' } } } }];
  await scene.create(
    manifest(SET_BINDINGS, 'global', { spec: { clusterSet: 'global' } }),
    manifest(PLACEMENTS, 'all', { spec: { predicates } }),
  );
});

afterAll(async () => {
  await agent?.stop();
  await world.stop();
  for (const member of Object.values(members)) await member.stop();
});

function run(
  args: string[],
  kubeconfig = world.hub.kubeconfigPath,
): Promise<{ code: unknown; stdout: string; stderr: string }> {
  const command = [projectPath('bin/policy-propagator.js'), ...args, '--kubeconfig', kubeconfig];
  return new Promise((resolve) =>
    execFile(process.execPath, command, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, stdout, stderr }),
    ),
  );
}

const plan = (name: string, ...flags: string[]) => run(['plan', `${scene.namespace}/${name}`, ...flags]);
const entry = (name: string, content = {}, more = {}, namespace = 'default') => ({
  complianceType: 'musthave',
  recordDiff: 'InStatus',
  objectDefinition: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name }, ...content },
  ...more,
});
const wanting = (name: string, entries: object[], spec = {}) =>
  definition({ 'object-templates': entries, ...spec }, name);
const replicaOf = (name: string, namespace: string) =>
  world.client.get(POLICIES, { namespace, name: scene.replicaName(name) });

async function inform(name: string, ...definitions: object[]): Promise<void> {
  await scene.create(
    policy(name, { remediationAction: 'inform', ...templates(...definitions) }),
    binding(name, 'all', [name]),
  );
  for (const cluster of ['east', 'west'])
    await eventually(async () => expect(await replicaOf(name, cluster)).toHaveProperty('status.compliant'));
}

test('it predicts exactly what enforcing then does, in push and in agent mode', async () => {
  const data = fc.dictionary(fc.constantFrom('a', 'b'), fc.constantFrom('1', '2'));
  const live = fc.option(fc.record({ data, immutable: fc.constantFrom(undefined, undefined, true) }), {
    freq: 4,
    nil: undefined,
  });
  const cases = fc.sample(
    fc.record({
      complianceType: fc.constantFrom('musthave', 'musthave', 'mustonlyhave', 'mustnothave'),
      recreateOption: fc.constantFrom('None', 'None', 'IfRequired', 'Always'),
      data,
      east: live,
      west: live,
    }),
    { seed: 1, numRuns: 40 },
  );
  for (const [index, one] of cases.entries())
    for (const [cluster, { client }] of Object.entries(members))
      if (one[cluster])
        await client.create(CONFIG_MAPS, {
          metadata: { namespace: 'default', name: `case-${index}` },
          ...one[cluster],
        });
  const entries = cases.map(({ complianceType, recreateOption, data }, index) =>
    entry(`case-${index}`, { data }, { complianceType, recreateOption }),
  );
  const namespace = {
    complianceType: 'musthave',
    objectDefinition: { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'case-new' } },
  };
  await inform(
    'exact',
    wanting('namespaces', [namespace]),
    wanting('cases', [
      ...entries,
      entry('case-inside', {}, {}, 'case-new'),
      entry('case-homeless', {}, {}, 'nowhere'),
    ]),
    wanting('only-informs', [entry('case-informed')], { remediationAction: 'InformOnly' }),
  );

  const { code, stdout } = await plan('exact', '-o', 'json');
  const { groups, totals } = JSON.parse(stdout);
  expect(code).toBe(1);
  expect(Object.keys(totals).filter((action) => totals[action] > 0)).toEqual([
    'create',
    'update',
    'recreate',
    'delete',
    'none',
  ]);
  const predicted = groups
    .filter(({ action }) => action !== 'none')
    .flatMap(({ action, object, clusters }) => clusters.map((cluster) => `${cluster} ${object} ${action}`));

  const snapshot = async () => {
    const objects = new Map();
    for (const [cluster, { client }] of Object.entries(members))
      for (const resource of [CONFIG_MAPS, NAMESPACES])
        for (const { metadata } of await client.list(resource))
          if (metadata.name.startsWith('case-'))
            objects.set(
              `${cluster} ${resource.kind} ${[metadata.namespace, metadata.name].filter(Boolean).join('/')}`,
              metadata,
            );
    return objects;
  };
  const before = await snapshot();
  await scene.patch(POLICIES, 'exact', { spec: { remediationAction: 'enforce' } });
  const done = async () => {
    const after = await snapshot();
    return [...new Set([...before.keys(), ...after.keys()])].flatMap((key) => {
      const [old, now] = [before.get(key), after.get(key)];
      if (old?.resourceVersion === now?.resourceVersion) return [];
      return `${key} ${!old ? 'create' : !now ? 'delete' : old.uid === now.uid ? 'update' : 'recreate'}`;
    });
  };
  await eventually(async () => {
    for (const cluster of ['east', 'west'])
      expect(
        await world.client.get(POLICY_PLANS, { namespace: cluster, name: scene.replicaName('exact') }),
      ).toHaveProperty('status.observedGeneration', 2);
    expect((await done()).sort()).toEqual(predicted.sort());
  });
  await eventually(async () => {
    const left = await plan('exact', '-o', 'json');
    expect([left.code, JSON.parse(left.stdout).totals.none]).toEqual([0, totals.none]);
  });
  expect((await done()).sort()).toEqual(predicted);
}, 180_000);

test('it groups like changes, explain shows the same diff, and RBAC governs both', async () => {
  for (const [cluster, { client }] of Object.entries(members))
    await client.create(CONFIG_MAPS, {
      metadata: { namespace: 'default', name: 'site' },
      data: { note: cluster.repeat(2), site: 'old\u001b[2J' },
    });
  await inform(
    'site',
    wanting('site', [entry('site', { data: { site: '<<hub ManagedClusterName hub>>' } })]),
  );
  const { code, stdout } = await plan('site');
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /^ConfigMap default\/site would be updated on 2 clusters: east, west\n@@\n(.*\n)*\+ +site: <cluster>\n/,
  );
  expect(stdout).toContain('would change 2 of 2 clusters.\nIn all: 2 to update.');
  expect(stdout).not.toContain('\u001b');

  const root = `${scene.namespace}/site`;
  const [{ diff }] = JSON.parse((await plan('site', '--cluster', 'west', '-o', 'json')).stdout).groups;
  expect((await run(['explain', root, '--cluster', 'west'])).stdout).toContain(
    diff.map((line) => `  ${line}`).join('\n'),
  );

  await world.hub.kubectl(['create', 'serviceaccount', 'viewer', '-n', scene.namespace]);
  await world.hub.kubectl(['create', 'clusterrole', 'viewer', '--verb=get,list', '--resource=policies']);
  await world.hub.kubectl([
    'create',
    'clusterrolebinding',
    'viewer',
    '--clusterrole=viewer',
    `--serviceaccount=${scene.namespace}:viewer`,
  ]);
  const viewer = world.hub.writeKubeconfig('viewer', {
    token: await requestToken(world.client, { account: { namespace: scene.namespace, name: 'viewer' } }),
  });
  await eventually(async () =>
    expect(await run(['plan', root], viewer)).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('You may not read policyplans'),
    }),
  );
  expect(await run(['explain', root, '--cluster', 'west'], viewer)).toMatchObject({
    code: 0,
    stdout: expect.not.stringContaining('site: west'),
  });
  expect(await plan('absent')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no root policy absent'),
  });
});

test('it answers while a rollout holds the switch to enforce, but not while it holds other content', async () => {
  await inform('gated', wanting('gated', [entry('gated')]));
  await scene.create(rollout('gated', { paused: true }));
  await scene.patch(POLICIES, 'gated', { spec: { remediationAction: 'enforce' } });
  expect(await plan('gated')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('default/gated would be created on 2 clusters'),
  });
  await scene.patch(POLICIES, 'gated', { spec: templates(wanting('gated', [entry('other')])) });
  expect(await plan('gated')).toMatchObject({ code: 2, stdout: expect.stringContaining('earlier version') });
});

test('a template that waits for another, and a silent cluster, are unknown', async () => {
  await inform('quiet', wanting('quiet', [entry('quiet')]));
  const dependencies = [
    { apiVersion: POLICIES.apiVersion, kind: 'Policy', name: 'quiet', compliance: 'Compliant' },
  ];
  await scene.create(
    policy('waits', {
      remediationAction: 'inform',
      dependencies,
      ...templates(wanting('waits', [entry('waits')])),
    }),
    binding('waits', 'all', ['waits']),
  );
  await eventually(async () =>
    expect(await plan('waits')).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(/unknown on 2 clusters.*\n.*Dependencies were not satisfied/),
    }),
  );

  await agent.stop();
  onTestFinished(runAgent);
  await eventually(async () => {
    const { code, stdout } = await plan('quiet');
    expect(code).toBe(2);
    expect(stdout).toContain('would be created on 1 cluster: east');
    expect(stdout).toContain('is unknown on 1 cluster: west\n  The cluster is unavailable.');
  });
});
