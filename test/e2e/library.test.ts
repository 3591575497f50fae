import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { POLICIES } from '../../src/api/resources.js';
import * as library from '../../src/index.js';
import { projectPath } from '../../src/api/project-path.js';
import { configMap, policy } from '../support/objects.js';
import { rendersAs, valued } from '../support/rendered.js';
import { eventually, useWorld } from '../support/world.js';

const world = useWorld();
const manual = readFileSync(projectPath('docs/library.md'), 'utf8');

test('the manual names every export, and its example runs against the built package', () => {
  for (const name of Object.keys(library)) expect(manual).toMatch(new RegExp(`\`${name}\\b`));
  const example = /```js\n([^]*?)```/.exec(manual)![1]!;
  const output = execFileSync(process.execPath, ['--input-type=module', '--eval', example], {
    cwd: projectPath('.'),
    encoding: 'utf8',
  });
  expect(output).toMatch(/^policies\.sites [^]*site: 'east'/);
});

test('the two reconcilers and the resolvers work without the operator, and can be started again', async () => {
  await world.stopOperator();
  const connection = await library.connectionFromContext(
    library.findContext({ kubeconfig: world.hub.kubeconfigPath }),
  );
  const hub = await library.connectHub({
    connection,
    log: library.createLogger({ level: 'silent', encoder: 'json' }),
  });
  onTestFinished(() => hub.stop());
  const roots = library.startRootPolicyReconciler(hub);
  await library.startReplicatedPolicyReconciler(hub, roots.plans).stop();
  const replicas = library.startReplicatedPolicyReconciler(hub, roots.plans);
  onTestFinished(async () => void (await Promise.all([roots.stop(), replicas.stop()])));

  const scene = await world.scene(1);
  await scene.create(configMap('sites', { name: 'boston' }));
  await scene.place(policy('p', valued('fromConfigMap "" "sites" "name"')));
  await rendersAs(scene, 'p', 'boston');
  await scene.report('p', scene.a, 'Compliant');
  await eventually(async () =>
    expect(await scene.statusOf(POLICIES, 'p')).toMatchObject({ compliant: 'Compliant' }),
  );

  const resolvers = new library.TemplateResolvers({ ...hub, onChange: () => undefined });
  onTestFinished(() => resolvers.waitForShutdown());
  const resolver = await resolvers.getResolver('preview');
  if (resolver.kind !== 'ready') throw new Error(resolver.message);
  const root = library.parsePolicy((await scene.get(POLICIES, 'p'))!);
  const rendered = await library.renderReplica(root, { cluster: scene.a }, { lookups: resolver.lookups });
  resolver.lookups.commit();
  expect(rendered).toMatchObject({ replica: { spec: (await scene.replica('p', scene.a)).spec } });
  expect(resolvers.getWatchCount()).toBe(1);
  resolvers.removeReplicatedPolicy('preview');
  expect(resolvers.getWatchCount()).toBe(0);
});
