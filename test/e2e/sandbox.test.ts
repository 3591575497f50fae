import { existsSync, statSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { stringAt } from '../../src/api/json.js';
import { CONFIG_MAPS, POLICIES } from '../../src/api/resources.js';
import { type Hub, startHub } from '../../src/sandbox/hub.js';
import { answersOk } from '../../src/sandbox/loopback.js';

describe('a sandbox hub', () => {
  let hub: Hub;
  beforeAll(async () => {
    hub = await startHub();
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

  it('leaves no server and no file once stopped', async () => {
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
