import { existsSync, statSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { stringAt } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { CONFIG_MAPS, NAMESPACES, POLICIES } from '../../src/api/resources.js';
import { type Hub, startHub } from '../../src/sandbox/hub.js';
import { answersOk } from '../../src/sandbox/loopback.js';
import { waitFor } from '../../src/sandbox/wait-for.js';

describe('a sandbox hub', () => {
  let hub: Hub;
  beforeAll(async () => {
    hub = await startHub({ controllers: ['garbagecollector', 'namespace'] });
  });
  afterAll(() => hub.stop());

  const whoAmI = (kubeconfig: string) =>
    hub.kubectl(['--kubeconfig', kubeconfig, 'auth', 'whoami', '-o', 'jsonpath={.status.userInfo}']);

  it("serves the project's CRDs on loopback, from a private folder", async () => {
    expect(await hub.client.list(POLICIES)).toEqual([]);
    expect(new URL(hub.server).hostname).toBe('127.0.0.1');
    expect(statSync(hub.folder.path).mode & 0o777).toBe(0o700);
  });

  it('accepts the admin client certificate', async () => {
    const kubeconfig = hub.writeKubeconfig('certificate', {
      'client-certificate-data': btoa(hub.clientCertificate.cert),
      'client-key-data': btoa(hub.clientCertificate.key),
    });
    expect(JSON.parse(await whoAmI(kubeconfig)).groups).toContain('system:masters');
  });

  it('issues service-account tokens, and holds them to RBAC', async () => {
    await hub.kubectl(['create', 'serviceaccount', 'reader']);
    const token = (await hub.kubectl(['create', 'token', 'reader'])).trim();
    const kubeconfig = hub.writeKubeconfig('reader', { token });

    expect(JSON.parse(await whoAmI(kubeconfig)).username).toBe('system:serviceaccount:default:reader');
    await expect(hub.kubectl(['--kubeconfig', kubeconfig, 'get', 'secrets'])).rejects.toThrow(/Forbidden/);
  });

  it('keeps its address and data, but not compacted history, across a restart', async () => {
    const target = { namespace: 'default', name: 'kept' };
    const manifest = JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: target });
    await hub.kubectl(['create', '-f', '-'], manifest);
    const created = await hub.client.get(CONFIG_MAPS, target);
    const version = stringAt(created, 'metadata', 'resourceVersion');

    await hub.stopApiServer();
    expect(await answersOk(`${hub.server}/readyz`, { ca: hub.ca })).toBe(false);
    await hub.compact();
    await hub.compact();
    await hub.startApiServer();

    expect(await hub.client.get(CONFIG_MAPS, target)).toEqual(created);
    const oldList = `/api/v1/configmaps?resourceVersion=${version}&resourceVersionMatch=Exact`;
    await expect(hub.client.text(oldList)).rejects.toThrow(/too old/);
  });

  const configMap = (name: string, more = {}) =>
    hub.client.create(CONFIG_MAPS, { metadata: { namespace: 'default', name, ...more } });

  it.each([false, true])('goes back to a snapshot, with bumpRevision %s', async (bumpRevision) => {
    const kept = await configMap(`before-${bumpRevision}`);
    const snapshot = await hub.snapshot();
    await hub.client.delete(CONFIG_MAPS, versionOf(kept));
    for (let index = 0; index < 50; index++) await configMap(`filler-${index}`);
    const lost = versionOf(await configMap('lost'));

    await hub.restore(snapshot, { bumpRevision });

    expect(await hub.client.get(CONFIG_MAPS, versionOf(kept))).toEqual(kept);
    expect(await hub.client.get(CONFIG_MAPS, lost)).toBeUndefined();
    const next = versionOf(await configMap(`after-${bumpRevision}`));
    expect(Number(next.resourceVersion) > Number(lost.resourceVersion)).toBe(bumpRevision);
    const exact = `/api/v1/configmaps?resourceVersion=${versionOf(kept).resourceVersion}&resourceVersionMatch=Exact`;
    if (bumpRevision) await expect(hub.client.text(exact)).rejects.toThrow(/too old/);
    else expect(await hub.client.text(exact)).toContain('before-false');
  });

  it('runs the controllers that were asked for and no others, also after a restore', async () => {
    await hub.restore(await hub.snapshot());
    await hub.client.create(NAMESPACES, { metadata: { name: 'doomed' } });
    const { name, uid } = versionOf(await configMap('owner'));
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name, uid }];
    const dependent = versionOf(await configMap('dependent', { ownerReferences }));

    await hub.client.delete(CONFIG_MAPS, { namespace: 'default', name });
    await hub.client.delete(NAMESPACES, { name: 'doomed' });

    await waitFor('the dependent to go', async () => !(await hub.client.get(CONFIG_MAPS, dependent)));
    await waitFor('the namespace to go', async () => !(await hub.client.get(NAMESPACES, { name: 'doomed' })));
    await expect(hub.kubectl(['get', 'serviceaccount', 'default'])).rejects.toThrow(/NotFound/);
  });

  it('puts its objects back as they were, past a finalizer', async () => {
    const edited = versionOf(await configMap('edited'));
    const reset = await hub.saveObjects();
    await hub.client.patch(CONFIG_MAPS, edited, { data: { a: 'b' } });
    const added = versionOf(await configMap('added', { finalizers: ['example.com/keep'] }));
    await reset();
    expect(await hub.client.get(CONFIG_MAPS, added)).toBeUndefined();
    expect(await hub.client.get(CONFIG_MAPS, edited)).toEqual({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: expect.objectContaining({ uid: edited.uid }),
    });
  });

  it('leaves no server and no file once stopped', async () => {
    const hub = await startHub({ crds: false });
    await hub.stop();
    expect(await answersOk(`${hub.server}/readyz`, { ca: hub.ca })).toBe(false);
    expect(existsSync(hub.folder.path)).toBe(false);
  });
});

it('says why an API server did not start', async () => {
  await expect(startHub({ apiServerFlags: ['--no-such-flag'] })).rejects.toThrow(
    /unknown flag: --no-such-flag/,
  );
});
