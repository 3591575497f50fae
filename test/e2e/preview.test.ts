import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { beforeAll, beforeEach, expect, test } from 'vitest';
import { CIPHERTEXT } from '../../src/api/ciphertext.js';
import { objectAt, stringAt } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { POLICIES, SECRETS, SERVICE_ACCOUNTS } from '../../src/api/resources.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import type { Group } from '../../src/inspect/preview/groups.js';
import { formatKubeconfig } from '../../src/sandbox/kubeconfig.js';
import * as make from '../support/objects.js';
import { HubProxy, isWrite } from '../support/proxy.js';
import { eventually, useWorld, type Scene } from '../support/world.js';
import { command, textOf } from '../unit/inspect/preview/command.js';

const world = useWorld();
let scene: Scene;
/** The commands' own way to the hub. */
let watcher: HubProxy;
let kubeconfig: string;

const root = (size: string) =>
  make.policy(
    'app',
    make.templates(
      make.definition({
        size,
        host: `{{hub .ManagedClusterName hub}}.${size}.example`,
        workers: '{{hub fromConfigMap "" "workers" .ManagedClusterName hub}}',
        sealed: '{{hub fromSecret "" "login" "sealed" hub}}',
        clear: '{{hub (lookup "v1" "Secret" "" "login").data.clear | base64dec hub}}',
      }),
    ),
  );
const workers = (first: string) =>
  make.configMap('workers', { [scene.a]: first, [scene.b]: 'two', [scene.c]: 'three' });
const login = (sealed: string, clear: string) => make.secret('login', { sealed, clear });
const fileOf = (manifests: readonly make.Manifest[]) =>
  world.hub.folder.write('input.yaml', textOf(manifests));
const kubeconfigFor = (name: string, token: string) =>
  world.hub.folder.write(name, formatKubeconfig({ server: watcher.url, ca: '', name, user: { token } }));
const run = (...args: string[]) => command(...args, '--kubeconfig', kubeconfig, '-n', scene.namespace);
const apply = (file: string) =>
  world.hub.kubectl(['apply', '--validate=false', '-n', scene.namespace, '-f', file]);

beforeAll(async () => {
  watcher = await HubProxy.start(world.hub);
  return () => watcher.stop();
});

beforeEach(async () => {
  kubeconfig = kubeconfigFor('admin', world.hub.token);
  scene = await world.scene(3);
  await scene.create(make.selecting('two', [scene.a, scene.b]), make.selecting('other', [scene.b, scene.c]));
  await apply(
    fileOf([workers('one'), login('hush-1', 'hush-2'), root('small'), make.binding('app', 'two', ['app'])]),
  );
  await scene.placedOn('app', [scene.a, scene.b]);
});

/** Runs diff, then the action, and holds the operator's writes against the prediction. */
async function expectPrediction(args: string[], action: () => Promise<unknown>): Promise<Group[]> {
  const { status, out, err } = await run('diff', '-o', 'json', ...args);
  expect(err).not.toContain('error');
  expect(out).not.toContain('hush');
  const groups: Group[] = JSON.parse(out).groups;
  expect(status).toBe(groups.length > 0 ? 1 : 0);
  const verbs: Record<string, string> = { gain: 'create', change: 'update', lose: 'delete' };
  const predicted = groups
    .flatMap(({ action: what, policy, clusters }) =>
      clusters.map((at) => `${verbs[what]} ${at}/${policy.replace('/', '.')}`),
    )
    .sort();

  const start = world.proxy.requests.length;
  const written = () =>
    world.proxy.requests
      .slice(start)
      .filter((one) => isWrite(one) && one.plural === 'policies' && scene.clusters.includes(one.namespace))
      .map(({ verb, namespace, name }) => `${verb} ${namespace}/${name}`)
      .sort();
  await action();
  await eventually(() => expect(written()).toEqual(predicted));
  await world.settle();
  expect(written()).toEqual(predicted);
  expect(watcher.seen(isWrite)).toEqual([]);
  return groups;
}

function expectApplied(...manifests: make.Manifest[]): Promise<Group[]> {
  const file = fileOf(manifests);
  return expectPrediction(['-f', file], () => apply(file));
}

const changedLines = ({ diff }: Group) =>
  diff.filter((line) => /^[-+]/.test(line)).map((line) => line.replace(/ +/, ''));

test('render gives what the operator wrote, but for the mask', async () => {
  const expected = Object.values(await scene.replicas('app')).map(
    ({ apiVersion, kind, spec, ...replica }) => {
      const { name, namespace, labels, annotations } = objectAt(replica, 'metadata') ?? {};
      const iv = stringAt(annotations, ANNOTATIONS.encryptionIv) ?? 'no IV';
      const text = JSON.stringify({
        apiVersion,
        kind,
        metadata: { name, namespace, labels, annotations },
        spec,
      });
      return JSON.parse(
        text
          .replace(CIPHERTEXT, () => '$ocm_encrypted:***')
          .replaceAll(iv, '***')
          .replace('hush-2', '***'),
      );
    },
  );
  expect(JSON.parse((await run('render', '-f', fileOf([root('small')]), '-o', 'json')).out).items).toEqual(
    expected,
  );

  const all = [root('small'), workers('one'), login('hush-1', 'hush-2'), make.binding('app', 'two', ['app'])];
  const file = fileOf([...all, ...make.selecting('two', [scene.a, scene.b])]);
  const args = [
    projectPath('bin/policy-propagator.js'),
    'render',
    '-f',
    file,
    '-n',
    scene.namespace,
    '-o',
    'json',
  ];
  const offline = await promisify(execFile)(process.execPath, args, { env: { KUBECONFIG: file } });
  expect(JSON.parse(offline.stdout).items).toEqual(expected);
  expect(watcher.seen(isWrite)).toEqual([]);
});

test('diff finds nothing in files that are applied already', async () => {
  expect(await expectApplied(root('small'), workers('one'), login('hush-1', 'hush-2'))).toEqual([]);
});

test('diff predicts a policy edit, as one group', async () => {
  const groups = await expectApplied(root('large'));
  expect(groups.map(changedLines)).toEqual([
    ['-host: <cluster>.small.example', '+host: <cluster>.large.example', '-size: small', '+size: large'],
  ]);
});

test('diff predicts a ConfigMap key', async () => {
  const groups = await expectApplied(workers('nine'));
  expect(groups).toMatchObject([{ clusters: [scene.a] }]);
  expect(groups.map(changedLines)).toEqual([['-workers: one', '+workers: nine']]);
});

test('diff predicts a Secret, and shows neither value', async () => {
  const groups = await expectApplied(login('hush-3', 'hush-4'));
  expect(groups.map(changedLines)).toEqual([
    [
      '-clear: "*** (before)"',
      '+clear: "*** (after)"',
      '-sealed: $ocm_encrypted:*** (before)',
      '+sealed: $ocm_encrypted:*** (after)',
    ],
  ]);
});

test('diff predicts a binding', async () => {
  expect(await expectApplied(make.binding('app', 'other', ['app'], make.ENFORCING))).toMatchObject([
    { action: 'gain', clusters: [scene.c] },
    { action: 'change', clusters: [scene.b] },
    { action: 'lose', clusters: [scene.a] },
  ]);
});

test('diff predicts a takeover', async () => {
  await apply(fileOf([make.binding('app', 'other', ['app'])]));
  await scene.placedOn('app', [scene.b, scene.c]);
  await world.stopOperator();
  const name = scene.replicaName('app');
  await scene.patch(
    POLICIES,
    name,
    { metadata: { annotations: { [ANNOTATIONS.parentHistoryId]: '7' } } },
    scene.c,
  );
  expect(await run('diff')).toMatchObject({ status: 0, out: '' });

  await scene.patch(SECRETS, 'login', { stringData: { clear: 'hush-5' } });
  await scene.create(make.policy('stray', {}, { namespace: scene.a }));
  await scene.place(make.policy('new'), [scene.a]);
  expect((await run('diff')).out).toContain('Replicas: 1 to add, 2 to change, 1 to remove.');
  await expectPrediction([], () => world.restart());
});

test('a service account is impersonated, and a refusal is told', async () => {
  const account = { namespace: scene.namespace, name: 'reader' };
  await scene.create(make.serviceAccount('reader'), make.grant(account, ['configmaps']));
  const reading = (template: string) =>
    fileOf([
      make.policy('own', {
        hubTemplateOptions: { serviceAccountName: 'reader' },
        ...make.templates(make.definition({ value: template })),
      }),
    ]);
  const render = (file: string) => run('render', '-f', file, '--cluster', scene.b);
  const denied = await render(reading(`{{hub fromSecret "${scene.namespace}" "login" "sealed" hub}}`));
  expect(denied.err).toContain(`"system:serviceaccount:${scene.namespace}:reader" cannot list`);
  const file = reading(`{{hub fromConfigMap "${scene.namespace}" "workers" .ManagedClusterName hub}}`);
  await eventually(async () => expect((await render(file)).out).toContain('value: two'));

  const [role, roleBinding] = make.grant({ ...account, name: 'author' }, []);
  const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }];
  await scene.create(make.serviceAccount('author'), { ...role!, body: { rules } }, roleBinding!);
  const request = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec: {} };
  const issued = await world.client.createAt(
    SERVICE_ACCOUNTS,
    { ...account, name: 'author', subresource: 'token' },
    request,
  );
  kubeconfig = kubeconfigFor('author', stringAt(issued, 'status', 'token') ?? '');
  await eventually(async () => expect((await render(file)).err).toContain('you may not impersonate it'));
  expect(watcher.seen(isWrite)).toEqual([]);
});
