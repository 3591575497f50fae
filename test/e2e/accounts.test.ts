import { describe, expect, it, onTestFinished } from 'vitest';
import { CONFIG_MAPS, POLICIES, SERVICE_ACCOUNTS } from '../../src/api/resources.js';
import { startOperator } from '../../src/operator/operator.js';
import { DEFAULT_OPTIONS } from '../../src/operator/options.js';
import { createLogger } from '../../src/runtime/logger.js';
import {
  configMap,
  grant,
  policy,
  ROLE_BINDINGS,
  ROLES,
  serviceAccount,
  type Manifest,
} from '../support/objects.js';
import { markedWith, markOf, rendersAs, valued, warningsOn } from '../support/rendered.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld();
const REFUSED = 'cannot list resource "configmaps"';

/** A scene with the ConfigMap `shared` in its cluster's namespace, which a policy cannot read without an account. */
async function stage(): Promise<Scene> {
  const scene = await world.scene(1);
  await scene.create(configMap('shared', { key: 'one' }, { namespace: scene.a }));
  return scene;
}

const reading = (scene: Scene, name: string, serviceAccountName: string, source = 'shared'): Manifest =>
  policy(name, {
    ...valued(`fromConfigMap "${scene.a}" "${source}" "key"`),
    hubTemplateOptions: { serviceAccountName },
  });
const right = ({ namespace, a }: Scene, name: string): Manifest[] =>
  grant({ namespace, name }, ['configmaps'], { namespace: a });
const edit = (scene: Scene, key: string): Promise<unknown> =>
  scene.patch(CONFIG_MAPS, 'shared', { data: { key } }, scene.a);
const tokenRequests = ({ namespace }: Scene): number =>
  world.proxy.count({ namespace, subresource: 'token' });

describe.concurrent('an account', () => {
  it('is followed as it is created, deleted and created again', async () => {
    const scene = await stage();
    const missing = `the service account in hubTemplateOptions.serviceAccountName (${scene.namespace}/reader) does not exist`;
    await scene.create(right(scene, 'reader'));
    await scene.place(reading(scene, 'p', 'reader'));
    await markedWith(scene, 'p', missing);
    expect(await warningsOn(scene, 'p')).toBe('');
    await scene.create(serviceAccount('reader'));
    await rendersAs(scene, 'p', 'one');
    await scene.delete(SERVICE_ACCOUNTS, 'reader');
    await markedWith(scene, 'p', missing);
    await eventually(() => expect(world.proxy.openWatches({ namespace: scene.a })).toEqual([]));
    await edit(scene, 'two');
    await scene.create(serviceAccount('reader'));
    await rendersAs(scene, 'p', 'two');
  });

  it('needs only list and watch, on the names that it reads', async () => {
    const scene = await stage();
    const rules = [
      { apiGroups: [''], resources: ['configmaps'], resourceNames: ['shared'], verbs: ['list', 'watch'] },
    ];
    const narrow = right(scene, 'reader').map((part) =>
      part.resource === ROLES ? { ...part, body: { rules } } : part,
    );
    await scene.create(serviceAccount('reader'), narrow);
    await scene.place(reading(scene, 'allowed', 'reader'));
    await scene.place(reading(scene, 'refused', 'reader', 'other'));
    await rendersAs(scene, 'allowed', 'one');
    await markedWith(
      scene,
      'refused',
      `: ensure the client has the list and watch permissions for the query: GroupVersion=v1, Kind=ConfigMap, Namespace=${scene.a}, Name=other`,
    );
    expect(tokenRequests(scene)).toBe(1);
  });

  it('gains a right unprompted, and loses it at the next reopened watch', async () => {
    const scene = await stage();
    await scene.create(serviceAccount('reader'));
    await scene.place(reading(scene, 'p', 'reader'));
    await markedWith(scene, 'p', REFUSED);
    await scene.create(right(scene, 'reader'));
    await rendersAs(scene, 'p', 'one');
    await scene.delete(ROLE_BINDINGS, 'reader', scene.a);
    // The server's authorizer has a cache of its own, so the first reopened watch may still be allowed.
    await eventually(async () => {
      world.proxy.dropWatches({ namespace: scene.a });
      expect(markOf(await scene.replica('p', scene.a))).toContain('list and watch permissions');
    });
  });

  it('shares no data with another identity, and lets go when its name is changed', async () => {
    const scene = await stage();
    const runAs = (serviceAccountName: string | null): Promise<unknown> =>
      scene.patch(POLICIES, 'trusted', { spec: { hubTemplateOptions: { serviceAccountName } } });
    await scene.create(serviceAccount('reader'), serviceAccount('stranger'), right(scene, 'reader'));
    await scene.place(reading(scene, 'trusted', 'reader'));
    await rendersAs(scene, 'trusted', 'one');
    await scene.place(reading(scene, 'other', 'stranger'));
    await markedWith(scene, 'other', REFUSED);

    const tenant = await world.scene(0);
    await tenant.create(serviceAccount('reader'));
    await tenant.place(reading(scene, 'namesake', 'reader'), [scene.a]);
    await markedWith(tenant, 'namesake', REFUSED, scene.a);

    await runAs('stranger');
    await markedWith(scene, 'trusted', REFUSED);
    await runAs(null);
    await markedWith(scene, 'trusted', 'the namespace argument is restricted');
    await scene.delete(POLICIES, 'other');
    await eventually(() =>
      expect(
        world.proxy.openWatches(({ namespace }) => [scene.namespace, scene.a].includes(namespace)),
      ).toEqual([]),
    );
  });

  it('marks its replicas while a token is refused', async () => {
    const scene = await stage();
    const lift = world.proxy.fail({ namespace: scene.namespace, subresource: 'token' }, 403);
    await scene.create(serviceAccount('reader'), right(scene, 'reader'));
    await scene.place(reading(scene, 'p', 'reader'));
    await markedWith(
      scene,
      'p',
      `failed to set up the template resolver for the service account in hubTemplateOptions.serviceAccountName (${scene.namespace}/reader): `,
    );
    lift();
    await rendersAs(scene, 'p', 'one');
  });

  it('writes nothing while the server cannot issue a token', async () => {
    const scene = await stage();
    const lift = world.proxy.fail({ namespace: scene.namespace, subresource: 'token' }, 503);
    await scene.create(serviceAccount('reader'), right(scene, 'reader'));
    await scene.place(reading(scene, 'p', 'reader'));
    await eventually(() => expect(tokenRequests(scene)).toBeGreaterThan(1));
    expect(await scene.replicas('p')).toEqual({});
    lift();
    await rendersAs(scene, 'p', 'one');
  });
});

it('renews a token without a write, and keeps reading while renewal fails', async () => {
  await world.restart({
    tokens: { lifetimeSeconds: 600, leastRefreshMarginMs: 599_000, greatestRefreshMarginMs: 599_000 },
  });
  const scene = await stage();
  const nextRequest = (): Promise<void> => {
    const seen = tokenRequests(scene);
    return eventually(() => expect(tokenRequests(scene)).toBeGreaterThan(seen));
  };
  await scene.create(serviceAccount('reader'), right(scene, 'reader'));
  await scene.place(reading(scene, 'p', 'reader'));
  await rendersAs(scene, 'p', 'one');
  await world.expectNoWrites([scene.a], async () => {
    await nextRequest();
    onTestFinished(world.proxy.fail({ namespace: scene.namespace, subresource: 'token' }));
    await nextRequest();
  });
  await edit(scene, 'two');
  await rendersAs(scene, 'p', 'two');
});

it("does not lend an account the operator's client certificate", async () => {
  await world.stopOperator();
  const { server, ca, clientCertificate } = world.hub;
  const credentials = { current: () => ({ headers: {}, ...clientCertificate }), reject: () => false };
  const operator = await startOperator(
    {
      connection: { endpoint: { server, ca }, credentials },
      log: createLogger({ level: 'silent', encoder: 'json' }),
    },
    DEFAULT_OPTIONS,
  );
  onTestFinished(() => operator.stop());
  const scene = await stage();
  await scene.create(serviceAccount('stranger'));
  await scene.place(reading(scene, 'p', 'stranger'));
  // The server prefers a certificate to a token, and this one is an administrator's.
  await markedWith(scene, 'p', `User "system:serviceaccount:${scene.namespace}:stranger" ${REFUSED}`);
});
