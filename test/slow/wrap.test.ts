import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { decodeObject } from '../../src/api/json-codec.js';
import type { JsonObject } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { CONFIG_MAPS, NAMESPACES, SECRETS } from '../../src/api/resources.js';
import { WRAP_LABEL } from '../../src/inspect/wrap/options.js';
import { Teardown } from '../../src/runtime/teardown.js';
import { startHub, type Hub } from '../../src/sandbox/hub.js';
import { startMember } from '../../src/sandbox/member.js';
import { startOperatorProcess } from '../../src/sandbox/operator-process.js';
import { joinCluster } from '../../src/standalone/membership/join.js';
import { eventually } from '../support/eventually.js';
import { core, objectsOf, SHOP, sized, streamOf } from '../support/wrap.js';

const teardown = new Teardown();
let hub: Hub, member: Hub;

beforeAll(async () => {
  [hub, member] = await Promise.all(
    [startHub(), startMember()].map(async (server) => teardown.own(await server)),
  );
  await hub.client.create(NAMESPACES, { metadata: { name: 'policies' } });
  await joinCluster({ name: 'east', hub: hub.client, member: member.client, labels: { env: 'prod' } });
  const args = ['--standalone', '--prune-delay', '1s'];
  teardown.own(await startOperatorProcess({ kubeconfigPath: hub.kubeconfigPath, args }));
});
afterAll(() => teardown.run());

/** Pipes the text through the real command, and its output through the real kubectl. */
async function apply(name: string, input: string, ...flags: string[]): Promise<void> {
  const args = [
    'wrap',
    name,
    '-f',
    '-',
    '-n',
    'policies',
    '-l',
    'env in (prod,test),!retired',
    '--enforce',
    ...flags,
  ];
  const running = promisify(execFile)(process.execPath, [projectPath('bin/policy-propagator.js'), ...args], {
    maxBuffer: Infinity,
  });
  running.child.stdin?.end(input);
  const how = flags.filter((flag) => flag === '--server-side');
  await hub.kubectl(['apply', ...how, '-f', '-'], (await running).stdout);
}

/** Resolves to the number of the wrap's policies. */
async function compliant(name: string): Promise<number> {
  const condition = '--for=jsonpath={.status.compliant}=Compliant';
  const which = ['policies', '-n', 'policies', '-l', `${WRAP_LABEL}=${name}`];
  return (await hub.kubectl(['wait', ...which, condition, '--timeout=60s'])).trim().split('\n').length;
}

const inDefault = (name: string, resource = CONFIG_MAPS) =>
  member.client.get(resource, { namespace: 'default', name });

it.concurrent('gives a member the objects that kubectl apply of the input would', async () => {
  const text = readFileSync(SHOP, 'utf8');
  await apply('shop', text.replace('ratio: 0.5', 'ratio: 0.25'), '--target-namespace', 'shop');
  expect(await compliant('shop')).toBe(3);
  // At an update, kubectl sends a patch, in which it would round long integers.
  await apply('shop', text, '--target-namespace', 'shop');
  await member.kubectl([
    'wait',
    '-n',
    'shop',
    'rule/alerts',
    '--for=jsonpath={.spec.ratio}=0.5',
    '--timeout=60s',
  ]);

  const file = member.folder.write('shop.yaml', text);
  const { items } = decodeObject(await member.kubectl(['get', '-n', 'shop', '-f', file, '-o', 'json']));
  const [rule, texts, secret, ...rest] = objectsOf(text);
  const { stringData, ...stored } = secret;
  const encoded = Object.entries(stringData).map(([key, value]) => [
    key,
    Buffer.from(value).toString('base64'),
  ]);
  const data = { ...secret.data, ...Object.fromEntries(encoded) };
  expect(items).toMatchObject([rule, texts, { ...stored, data }, ...rest]);
  expect([items[0].spec, items[1].data, items[2].data]).toEqual([rule.spec, texts.data, data]);
  expect(await hub.kubectl(['get', 'policies', '-A', '-o', 'json'])).not.toMatch(
    /hunter2|aHVudGVy|AP\/\+gAE/,
  );
});

it.concurrent('delivers input that client-side apply could not take in one piece', async () => {
  const maps = [sized('full', 249), ...['a', 'b', 'c'].map((name) => sized(`escaped-${name}`, 25, '<'))];
  const data = {
    a: Buffer.alloc(180_000, 0xff).toString('base64'),
    b: Buffer.alloc(180_000, 1).toString('base64'),
  };
  await apply('large', streamOf([...maps, core('Secret', 'large', { data })]));
  expect(await compliant('large')).toBe(5);
  for (const map of maps) expect((await inDefault(map.metadata.name))?.data).toEqual(map.data);
  expect((await inDefault('large', SECRETS))?.data).toEqual(data);
});

it.concurrent('delivers the largest objects by server-side apply', async () => {
  const [map, data] = [sized('largest', 1000), { a: Buffer.alloc(580_000, 0xfe).toString('base64') }];
  await apply('largest', streamOf([map, core('Secret', 'largest', { data })]), '--server-side');
  expect(await compliant('largest')).toBe(2);
  expect((await inDefault('largest'))?.data).toEqual(map.data);
  expect((await inDefault('largest', SECRETS))?.data).toEqual(data);
});

it.concurrent('prunes what leaves the input only for the wrap that asks for it', async () => {
  const maps = (...names: string[]): string =>
    streamOf(names.map((name): JsonObject => core('ConfigMap', name)));
  const exists = (name: string, wanted: boolean) =>
    eventually(async () => expect((await inDefault(name)) !== undefined).toBe(wanted));
  await apply('keeps', maps('stays'));
  await apply('prunes', maps('goes'), '--prune');
  await Promise.all([exists('stays', true), exists('goes', true)]);

  await apply('keeps', maps('next'));
  await exists('next', true);
  await apply('prunes', maps('other'), '--prune');
  await exists('goes', false);
  expect(await inDefault('stays')).toBeDefined();
});
