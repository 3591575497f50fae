import { once } from 'node:events';
import { get, type RequestOptions } from 'node:https';
import { connect as connectPlain } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import { expect, test } from 'vitest';
import { stringAt } from '../../src/api/json.js';
import { clusterScoped, SERVICE_ACCOUNTS } from '../../src/api/resources.js';
import { DEFAULT_OPTIONS } from '../../src/operator/options.js';
import { createAuthority, issueCertificate } from '../../src/runtime/pki/certificates.js';
import { CRDS, policy, serviceAccount } from '../support/objects.js';
import { valued } from '../support/rendered.js';
import { eventually, useWorld } from '../support/world.js';

const secure = { metricsAddress: { host: '127.0.0.1', port: 0 }, metricsCertDir: '/nonexistent' };
const world = useWorld({ operator: secure });

function scrape(token: string | undefined, tls: RequestOptions = {}) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  const options = {
    host: '127.0.0.1',
    port: world.operator.metricsPort,
    path: '/metrics',
    headers,
    agent: false,
    rejectUnauthorized: false,
    ...tls,
  };
  return new Promise<{ status?: number; body: string }>((resolve, reject) => {
    get(options, async (response) => resolve({ status: response.statusCode, body: await text(response) })).on(
      'error',
      reject,
    );
  });
}

/** Options under which the dashboard and the history API are the only servers with TLS. */
async function securedForUsers() {
  const validity = { now: Date.now(), validForMs: 3_600_000, commonName: 'test' };
  const authority = await createAuthority(validity);
  const { cert, key } = await issueCertificate(authority, {
    ...validity,
    usages: ['server'],
    hosts: ['127.0.0.1'],
  });
  const { folder } = world.hub;
  const server = {
    address: secure.metricsAddress,
    tls: { certFile: folder.write('users.crt', cert), keyFile: folder.write('users.key', key) },
  };
  return {
    metricsCertDir: undefined,
    dashboard: server,
    history: { ...DEFAULT_OPTIONS.history, api: server },
  };
}

/** Whether the dashboard and the history API each complete a handshake. */
function handshakes(tls) {
  return Promise.all(
    [world.operator.dashboardPort, world.operator.historyApiPort].map((port) => {
      const socket = connect({ host: '127.0.0.1', port, rejectUnauthorized: false, ...tls });
      return once(socket, 'secureConnect')
        .then(
          () => true,
          () => false,
        )
        .finally(() => socket.destroy());
    }),
  );
}

test('metrics go only to a token that may get the path, and have the families that dashboards query', async () => {
  const scene = await world.scene(1);
  await scene.create(serviceAccount('nobody'));
  await scene.place(policy('p', valued('protect "x"')));
  const issued = await world.client.createAt(
    SERVICE_ACCOUNTS,
    { namespace: scene.namespace, name: 'nobody', subresource: 'token' },
    {},
  );
  const refused = [undefined, 'forged', stringAt(issued, 'status', 'token')];
  expect(await Promise.all(refused.map(async (token) => (await scrape(token)).status))).toEqual([
    401, 401, 403,
  ]);

  await eventually(async () => {
    const { body } = await scrape(world.hub.token);
    expect(body).toMatch(/^policy_propagator_propagation_latency_seconds_count 1$/m);
    expect(body).toMatch(
      new RegExp(`^policy_propagator_encryption_key_age_seconds\\{cluster="${scene.a}"\\} \\d+$`, 'm'),
    );
    expect(body).toMatch(
      /^workqueue_adds_total\{controller="replicated-policy",name="replicated-policy"\} [1-9]/m,
    );
    expect(body).toMatch(
      /^workqueue_queue_duration_seconds_bucket\{controller="replicated-policy",name="replicated-policy",le="\+Inf"\} [1-9]/m,
    );
    expect(body).toMatch(
      /^controller_runtime_max_concurrent_reconciles\{controller="replicated-policy"\} 10$/m,
    );
  });
});

test('the TLS flags limit versions and suites', async () => {
  const [chosen, other] = ['ECDHE-RSA-AES256-GCM-SHA384', 'ECDHE-RSA-AES128-GCM-SHA256'];
  await world.restart({ tls: { minVersion: 'TLSv1.2', suites: [chosen] } });
  expect((await scrape(undefined, { maxVersion: 'TLSv1.2', ciphers: chosen })).status).toBe(401);
  expect((await scrape(undefined, { minVersion: 'TLSv1.3' })).status).toBe(401);
  await expect(scrape(undefined, { maxVersion: 'TLSv1.2', ciphers: other })).rejects.toThrow(/handshake/);

  const old = { minVersion: 'TLSv1', maxVersion: 'TLSv1.1', ciphers: 'DEFAULT:@SECLEVEL=0' } as const;
  await expect(scrape(undefined, old)).rejects.toThrow(/protocol/);
  await world.restart({ tls: { minVersion: 'TLSv1', suites: [] } });
  expect((await scrape(undefined, old)).status).toBe(401);
});

test('the TLS flags also hold for the dashboard and the history API', async () => {
  const [chosen, other] = ['ECDHE-RSA-AES256-GCM-SHA384', 'ECDHE-RSA-AES128-GCM-SHA256'];
  const options = await securedForUsers();
  await world.restart({ ...options, tls: { minVersion: 'TLSv1.2', suites: [chosen] } });
  expect(await handshakes({ maxVersion: 'TLSv1.2', ciphers: chosen })).toEqual([true, true]);
  expect(await handshakes({ maxVersion: 'TLSv1.2', ciphers: other })).toEqual([false, false]);
  await world.restart({ ...options, tls: { minVersion: 'TLSv1.3', suites: [] } });
  expect(await handshakes({ maxVersion: 'TLSv1.2' })).toEqual([false, false]);
});

test('a connection that never begins its handshake is ended by the shutdown', async () => {
  await world.restart();
  const socket = connectPlain(world.operator.metricsPort!, '127.0.0.1').resume();
  await once(socket, 'connect');
  await scrape(undefined);
  const closed = once(socket, 'close');
  const stopped = world.stopOperator();
  // Left open, it would end only with the handshake's limit of ten seconds.
  await eventually(() => expect(socket.destroyed).toBe(true), 8000);
  await Promise.all([closed, stopped]);
});

test("without flags, OpenShift's profile holds, and a change to it ends the operator", async () => {
  const apiServers = clusterScoped('config.openshift.io/v1', 'APIServer', 'apiservers');
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await world.client.create(CRDS, {
    metadata: { name: 'apiservers.config.openshift.io' },
    spec: {
      group: 'config.openshift.io',
      scope: 'Cluster',
      names: { kind: 'APIServer', plural: 'apiservers' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  });
  await eventually(() =>
    world.client.create(apiServers, {
      metadata: { name: 'cluster' },
      spec: { tlsSecurityProfile: { type: 'Modern' } },
    }),
  );
  await world.restart(await securedForUsers());
  expect(await handshakes({ maxVersion: 'TLSv1.2' })).toEqual([false, false]);
  expect(await handshakes({})).toEqual([true, true]);
  await world.restart();
  await expect(scrape(undefined, { maxVersion: 'TLSv1.2' })).rejects.toThrow(/protocol/);

  await world.client.patch(
    apiServers,
    { name: 'cluster' },
    { spec: { tlsSecurityProfile: { type: 'Intermediate' } } },
  );
  expect(await world.operator.ended).toBe('tls-profile-changed');
});
