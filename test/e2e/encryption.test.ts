import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { canonicalJson, stringAt, type JsonObject } from '../../src/api/json.js';
import type { StringMap } from '../../src/api/object.js';
import { POLICIES, SECRETS } from '../../src/api/resources.js';
import { formatTime } from '../../src/api/time.js';
import { ANNOTATIONS, KEY_SECRET_NAME, LABELS } from '../../src/api/well-known.js';
import { decrypt } from '../../src/encryption/cipher.js';
import { KubeClient } from '../../src/kube/client.js';
import {
  binding,
  definition,
  manifest,
  policy,
  secret,
  selecting,
  templates,
  type Manifest,
} from '../support/objects.js';
import type { Lift } from '../support/proxy.js';
import { definitionOf, markedWith, markOf, rendersAs, valued } from '../support/rendered.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld();
const PROTECTED = valued('protect "hunter2"');
const FROM_SECRET = valued('fromSecret "" "db" "password"');
const filled = (fill: number, length = 32): string => Buffer.alloc(length, fill).toString('base64');
const KEY = filled(1);
const FRESH: StringMap = { [ANNOTATIONS.lastRotated]: formatTime(Date.now()) };
const MANUAL: StringMap = { [ANNOTATIONS.disableRotation]: 'True' };

const annotation = (object: JsonObject | undefined, name: string): string | undefined =>
  stringAt(object, 'metadata', 'annotations', name);
const keySecret = (namespace: string, data: StringMap | undefined, annotations: StringMap): Manifest =>
  manifest(SECRETS, KEY_SECRET_NAME, { data }, { namespace, annotations });
const storedKey = (scene: Scene, cluster = scene.a): Promise<JsonObject | undefined> =>
  scene.get(SECRETS, KEY_SECRET_NAME, cluster);
const keyOf = async (scene: Scene, cluster = scene.a): Promise<string | undefined> =>
  stringAt(await storedKey(scene, cluster), 'data', 'key');
const editKey = (scene: Scene, patch: JsonObject): Promise<JsonObject> =>
  scene.patch(SECRETS, KEY_SECRET_NAME, patch, scene.a);
const keyUpdates = ({ a }: Scene): number =>
  world.proxy.count({ verb: 'update', plural: 'secrets', namespace: a });
const triggerOf = async (scene: Scene, root: string): Promise<string | undefined> =>
  annotation(await scene.get(POLICIES, root), ANNOTATIONS.triggerUpdate);

/** Waits until an agent, with the cluster's present key, would read this text at `spec.value` or below it. */
function decryptsTo(
  scene: Scene,
  root: string,
  text: string,
  cluster = scene.a,
  ...path: string[]
): Promise<void> {
  return eventually(async () => {
    const replica = await scene.replica(root, cluster);
    const iv = annotation(replica, ANNOTATIONS.encryptionIv) ?? '';
    const marker = stringAt(definitionOf(replica), 'spec', 'value', ...path) ?? '';
    const key = Buffer.from((await keyOf(scene, cluster)) ?? '', 'base64');
    expect(markOf(replica)).toBeUndefined();
    expect(annotation(definitionOf(replica), ANNOTATIONS.encryptionIv)).toBe(iv);
    expect(decrypt(marker, key, Buffer.from(iv, 'base64')).toString()).toBe(text);
  });
}

describe.concurrent('keys', () => {
  it('replaces a deleted key and encrypts again', async () => {
    const scene = await world.scene(1);
    await scene.place(policy('p', PROTECTED));
    await decryptsTo(scene, 'p', 'hunter2');
    const old = await keyOf(scene);
    await scene.delete(SECRETS, KEY_SECRET_NAME, scene.a);
    await decryptsTo(scene, 'p', 'hunter2');
    expect(await keyOf(scene)).not.toBe(old);
  });

  it('makes one for each cluster on first use, even if the render then fails', async () => {
    const scene = await world.scene(2);
    await scene.place(policy('plain', valued('ManagedClusterName')));
    await rendersAs(scene, 'plain', scene.a);
    expect(await storedKey(scene)).toBeUndefined();
    await scene.place(policy('p', FROM_SECRET));
    for (const cluster of scene.clusters) await markedWith(scene, 'p', 'secrets "db" not found', cluster);
    const made = await storedKey(scene);
    expect(made).toMatchObject({ type: 'Opaque', metadata: { labels: { [LABELS.backup]: 'policy' } } });
    expect(made?.data).toEqual({ key: expect.stringMatching(/^.{43}=$/) });
    expect(annotation(made, ANNOTATIONS.lastRotated)).toMatch(/^\d{4}-.*Z$/);
    expect(await keyOf(scene, scene.b)).not.toBe(await keyOf(scene));
  });

  it('makes one for 20 policies at once', async () => {
    const scene = await world.scene(1);
    const names = Array.from({ length: 20 }, (_, index) => `p${index}`);
    await Promise.all(names.map((name) => scene.create(policy(name, FROM_SECRET))));
    await scene.create(
      secret('db', { password: 'hunter2' }),
      selecting('all', scene.clusters),
      binding('all', 'all', names),
    );
    for (const name of names) await decryptsTo(scene, name, btoa('hunter2'));
    expect(world.proxy.count({ verb: 'create', plural: 'secrets', namespace: scene.a })).toBe(1);
  });

  it("uses someone else's Secret as it is", async () => {
    const scene = await world.scene(1);
    await scene.create(keySecret(scene.a, { key: filled(1, 16) }, FRESH));
    const theirs = await storedKey(scene);
    await scene.place(policy('p', PROTECTED));
    await decryptsTo(scene, 'p', 'hunter2');
    expect(await storedKey(scene)).toEqual(theirs);
  });

  it('writes no replica while the key cannot be created', async () => {
    const scene = await world.scene(1);
    const creation = { verb: 'create', plural: 'secrets', namespace: scene.a } as const;
    const lift = world.proxy.fail(creation, 403);
    await scene.place(policy('p', PROTECTED));
    await eventually(() => expect(world.proxy.count(creation)).toBeGreaterThan(1));
    expect(await scene.replicas('p')).toEqual({});
    lift();
    await decryptsTo(scene, 'p', 'hunter2');
  });
});

describe.concurrent('values', () => {
  it('follow a Secret that is created late, deleted and created again', async () => {
    const scene = await world.scene(1);
    await scene.place(policy('p', FROM_SECRET));
    for (const password of ['first', 'second']) {
      await markedWith(scene, 'p', 'secrets "db" not found');
      await scene.create(secret('db', { password }));
      await decryptsTo(scene, 'p', btoa(password));
      await scene.delete(SECRETS, 'db');
    }
  });

  it('keep the bytes of a PEM file', async () => {
    const scene = await world.scene(1);
    const pem = `-----BEGIN CERTIFICATE-----\n${filled(251, 48)}\r\n${filled(2, 20)}\n-----END CERTIFICATE-----\n`;
    const decoded = '(base64dec (index (lookup "v1" "Secret" "" "tls") "data" "pem"))';
    const value = {
      encoded: '<<hub fromSecret "" "tls" "pem" hub>>',
      decoded: '<<hub fromSecret "" "tls" "pem" | base64dec hub>>',
      protected: `<<hub protect ${decoded} hub>>`,
      literal: `<<hub dict "pem" (protect ${decoded}) | toRawJson | toLiteral hub>>`,
      copied: '<<hub copySecretData "" "tls" hub>>',
    };
    await scene.create(secret('tls', { pem }));
    await scene.place(policy('p', templates(definition({ value }))));
    for (const path of [['decoded'], ['protected'], ['literal', 'pem']])
      await decryptsTo(scene, 'p', pem, scene.a, ...path);
    for (const path of [['encoded'], ['copied', 'pem']])
      await decryptsTo(scene, 'p', btoa(pem), scene.a, ...path);
  });

  it('adopt a valid IV that is set on the replica, and replace an invalid one', async () => {
    const scene = await world.scene(1);
    await scene.place(policy('p', PROTECTED));
    await decryptsTo(scene, 'p', 'hunter2');
    for (const [iv, expected] of [
      [filled(5, 16), filled(5, 16)],
      ['short', expect.stringMatching(/^.{22}==$/)],
    ] as const) {
      await scene.patch(
        POLICIES,
        scene.replicaName('p'),
        { metadata: { annotations: { [ANNOTATIONS.encryptionIv]: iv } } },
        scene.a,
      );
      await decryptsTo(scene, 'p', 'hunter2');
      expect(annotation(await scene.replica('p', scene.a), ANNOTATIONS.encryptionIv)).toEqual(expected);
    }
  });
});

describe.concurrent('rotation', () => {
  it.each<[string, StringMap | undefined, StringMap, string]>([
    ['no data', undefined, FRESH, ''],
    ['an invalid key', { key: filled(1, 5), previousKey: KEY }, FRESH, ''],
    ['no time', { key: KEY }, {}, KEY],
    ['a malformed time', { key: KEY }, { [ANNOTATIONS.lastRotated]: 'yesterday' }, KEY],
    ['an old time', { key: KEY }, { [ANNOTATIONS.lastRotated]: '2020-01-01T00:00:00+02:00' }, KEY],
  ])('happens once for %s', async (_, data, annotations, previousKey) => {
    const scene = await world.scene(1);
    await scene.create(keySecret(scene.a, data, annotations));
    await eventually(async () =>
      expect((await storedKey(scene))?.data).toEqual({ key: expect.stringMatching(/^.{43}=$/), previousKey }),
    );
    expect(await keyOf(scene)).not.toBe(KEY);
    expect(keyUpdates(scene)).toBe(1);
  });

  it('happens when the time comes', async () => {
    const scene = await world.scene(1);
    const almostDue = formatTime(Date.now() - 30 * 86_400_000 + 3000);
    await scene.create(keySecret(scene.a, { key: KEY }, { [ANNOTATIONS.lastRotated]: almostDue }));
    await eventually(async () =>
      expect(await storedKey(scene)).toMatchObject({ data: { previousKey: KEY } }),
    );
  });

  it('only empties an invalid previous key', async () => {
    const scene = await world.scene(1);
    await scene.create(keySecret(scene.a, { key: KEY, previousKey: filled(1, 5) }, FRESH));
    await eventually(async () =>
      expect(await storedKey(scene)).toMatchObject({
        data: { key: KEY, previousKey: '' },
        metadata: { annotations: FRESH },
      }),
    );
  });

  it('is left to the user when it is disabled', async () => {
    const scene = await world.scene(1);
    await scene.create(keySecret(scene.a, { key: filled(1, 5) }, MANUAL));
    await scene.place(policy('p', PROTECTED));
    await markedWith(scene, 'p', 'invalid key size 5');
    for (const key of [KEY, filled(2)]) {
      await editKey(scene, { data: { key } });
      await decryptsTo(scene, 'p', 'hunter2');
    }
    await eventually(async () => expect(await triggerOf(scene, 'p')).toBe(`rotate-key-${scene.a}-`));
    expect(keyUpdates(scene)).toBe(0);
  });
});

it('announces a rotation to the roots that have an IV there, and writes no other replica', async () => {
  const scene = await world.scene(2);
  await scene.place(policy('p', PROTECTED));
  await scene.place(policy('plain'));
  await scene.placedOn('plain', scene.clusters);
  for (const cluster of scene.clusters) await decryptsTo(scene, 'p', 'hunter2', cluster);
  const iv = annotation(await scene.replica('p', scene.a), ANNOTATIONS.encryptionIv);
  const old = await keyOf(scene);
  await world.expectNoWrites([scene.b], async () => {
    await editKey(scene, { metadata: { annotations: { [ANNOTATIONS.lastRotated]: null } } });
    await eventually(async () => {
      const rotated = await storedKey(scene);
      expect(stringAt(rotated, 'data', 'previousKey')).toBe(old);
      expect(await triggerOf(scene, 'p')).toBe(
        `rotate-key-${scene.a}-${annotation(rotated, ANNOTATIONS.lastRotated) ?? ''}`,
      );
    });
    await decryptsTo(scene, 'p', 'hunter2');
  });
  expect(annotation(await scene.replica('p', scene.a), ANNOTATIONS.encryptionIv)).toBe(iv);
  expect(await triggerOf(scene, 'plain')).toBeUndefined();
  expect(canonicalJson([world.logs, await scene.events('p')])).not.toContain(old);
});

it('announces a rotation whose write landed but got no answer', async () => {
  const scene = await world.scene(1);
  await scene.place(policy('p', PROTECTED));
  await decryptsTo(scene, 'p', 'hunter2');
  await world.settle();
  const lifts: Lift[] = [];
  const update = vi.spyOn(KubeClient.prototype, 'update').mockImplementationOnce(async (resource, object) => {
    lifts.push(world.proxy.holdWatches(SECRETS));
    await world.client.update(resource, object);
    throw new Error('the answer was lost');
  });
  onTestFinished(() => {
    update.mockRestore();
    for (const lift of lifts) lift();
  });
  await editKey(scene, { metadata: { annotations: { [ANNOTATIONS.lastRotated]: null } } });
  await eventually(async () => expect(await triggerOf(scene, 'p')).toContain(`rotate-key-${scene.a}-`));
  await decryptsTo(scene, 'p', 'hunter2');
});

it('never writes with a key that was replaced while the render waited', async () => {
  const scene = await world.scene(1);
  await scene.create(keySecret(scene.a, { key: KEY }, MANUAL), secret('db', { password: 'hunter2' }));
  await scene.place(policy('witness', PROTECTED));
  await decryptsTo(scene, 'witness', 'hunter2');
  const lookup = { plural: 'secrets', namespace: scene.namespace };
  const lift = world.proxy.holdRequests(lookup);
  await scene.place(policy('p', FROM_SECRET));
  await eventually(() => expect(world.proxy.count(lookup)).toBeGreaterThan(0));
  await editKey(scene, { data: { key: filled(2) } });
  await decryptsTo(scene, 'witness', 'hunter2');
  lift();
  await decryptsTo(scene, 'p', btoa('hunter2'));
  expect(await scene.replica('p', scene.a)).toMatchObject({ metadata: { generation: 1 } });
});

it("rewrites nothing on a restart, nor a key outside a cluster's namespace", async () => {
  const scene = await world.scene(2);
  await scene.create(
    keySecret(scene.a, { key: KEY }, MANUAL),
    keySecret(scene.namespace, { key: KEY }, {}),
    secret('db', { password: 'hunter2' }),
  );
  await world.settle();
  await scene.place(policy('p', FROM_SECRET));
  for (const cluster of scene.clusters) await decryptsTo(scene, 'p', btoa('hunter2'), cluster);
  await world.settle();
  await world.expectNoWrites([scene.namespace, ...scene.clusters], async () => {
    await world.stopOperator();
    const lookup = { verb: 'watch', plural: 'secrets', namespace: scene.namespace } as const;
    const seen = world.proxy.count(lookup);
    await world.restart();
    await eventually(() => expect(world.proxy.count(lookup)).toBeGreaterThan(seen));
  });
  expect(await keyOf(scene, scene.namespace)).toBe(KEY);
});
