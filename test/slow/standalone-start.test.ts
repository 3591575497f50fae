import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { decodeObject } from '../../src/api/json-codec.js';
import { stringAt } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { connectionFromToken } from '../../src/kube/connection.js';
import { STANDALONE_POLICIES } from '../../src/operator/admission-policies/check.js';
import { CHECK_PERIOD_MS } from '../../src/operator/admission-policies/monitor.js';
import { startOperator } from '../../src/operator/operator.js';
import { DEFAULT_OPTIONS, type OperatorOptions } from '../../src/operator/options.js';
import type { Operator } from '../../src/operator/running-operator.js';
import { createLogger } from '../../src/runtime/logger.js';
import { startHub, type Hub } from '../../src/sandbox/hub.js';
import { requestToken } from '../../src/token/stored-token.js';
import { eventually } from '../support/eventually.js';
import { OPERATOR } from '../support/install.js';
import { SkippingClock } from '../support/syncer.js';

const NAMESPACE = 'elsewhere';
const STANDALONE_ROLE = `${OPERATOR}-standalone`;
const [BIND, JOIN, GUARD] = [...STANDALONE_POLICIES.keys()];
let hub: Hub, token: string;

const install = () => hub.kubectl(['apply', '-k', hub.folder.path]);

beforeAll(async () => {
  hub = await startHub({ crds: false, apiServerFlags: ['--enable-aggregator-routing=true'] });
  for (const folder of ['config', 'crds'])
    cpSync(projectPath(folder), join(hub.folder.path, folder), { recursive: true });
  const overlay = {
    namespace: NAMESPACE,
    resources: ['config/standalone'],
    components: ['config/components/shards'],
  };
  hub.folder.write('kustomization.yaml', JSON.stringify(overlay));
  await install();
  await hub.kubectl(['wait', '--for=condition=Established', 'crds', '--all']);
  token = await requestToken(hub.client, { account: { namespace: NAMESPACE, name: OPERATOR } });
});
afterAll(() => hub.stop());

async function start(options: Partial<OperatorOptions> = {}, access: Hub = { ...hub, token }) {
  const [clock, warnings] = [new SkippingClock(), new Array<string>()];
  const write = (line: string) => void warnings.push(stringAt(decodeObject(line), 'msg') ?? '');
  const log = createLogger({ level: 'warn', encoder: 'json', destination: { write } });
  const operator = await startOperator(
    { connection: connectionFromToken(access), log, clock },
    {
      ...DEFAULT_OPTIONS,
      standalone: { namespace: NAMESPACE },
      history: { secretNamespace: NAMESPACE },
      ...options,
    },
  );
  onTestFinished(() => operator.stop());
  return { operator, clock, warnings: () => warnings.filter((text) => text.includes('admission polic')) };
}

/** The start is retried, because the server's authorizer learns of a binding a moment after it is stored. */
const startOnceAllowed = (options?: Partial<OperatorOptions>) => eventually(() => start(options));

async function enforced({ metrics }: Operator): Promise<Record<string, number>> {
  const series = /^policy_propagator_admission_policy_enforced\{name="(.+)"\} (\d)$/gm;
  return Object.fromEntries(
    [...(await metrics.text()).matchAll(series)].map(([, name, value]) => [name, Number(value)]),
  );
}

it.each([0, 2])('starts shard %i in another namespace with the rights of the manifests', async (shard) => {
  const { operator, warnings } = await startOnceAllowed({
    sharding: { shards: 3, shard },
    leaderElection: { namespace: NAMESPACE },
  });
  expect(await enforced(operator)).toEqual(shard === 0 ? { [BIND]: 1, [JOIN]: 1, [GUARD]: 1 } : {});
  expect(warnings()).toEqual([]);
});

it("does not start without standalone's bindings, and names each missing right", async () => {
  onTestFinished(async () => void (await install()));
  await hub.kubectl(['delete', 'clusterrolebinding,rolebinding', STANDALONE_ROLE, '-n', NAMESPACE]);
  const cluster = 'cluster.open-cluster-management.io';
  const message = [
    'The operator lacks permissions. Grant these with a ClusterRole and a ClusterRoleBinding:',
    'create, delete on namespaces',
    `create, patch, delete on managedclusters.${cluster}`,
    `create, patch on managedclustersets.${cluster}`,
    `create on managedclustersets.${cluster}/join`,
    `create, patch, delete on placementdecisions.${cluster}`,
    'patch on synctargets.policy-propagator.io/status',
    `patch on managedclusters.${cluster}/status`,
    `patch on managedclustersets.${cluster}/status`,
    `patch on managedclustersetbindings.${cluster}/status`,
    `patch on placements.${cluster}/status`,
    `patch on placementdecisions.${cluster}/status`,
    'create on leases.coordination.k8s.io',
    'patch on leases.coordination.k8s.io named managed-cluster-lease',
    'delete on rolebindings.rbac.authorization.k8s.io named policy-propagator-agent',
    `patch on secrets in the namespace ${NAMESPACE}`,
  ].join('\n  ');
  await eventually(() => expect(start()).rejects.toMatchObject({ message }));
  await expect(start({ standalone: undefined })).resolves.toBeDefined();
  await expect(start({ sharding: { shards: 3, shard: 1 } })).resolves.toBeDefined();
});

it('tells when admission policies go, and when they are back', async () => {
  const { operator, clock, warnings } = await startOnceAllowed();
  await hub.kubectl(['delete', 'validatingadmissionpolicy', BIND]);
  await hub.kubectl(['delete', 'validatingadmissionpolicybinding', JOIN]);
  const patch = JSON.stringify({ spec: { validationActions: ['Warn'] } });
  await hub.kubectl(['patch', 'validatingadmissionpolicybinding', GUARD, '--type=merge', '-p', patch]);
  clock.skip(CHECK_PERIOD_MS);
  await eventually(async () =>
    expect(await enforced(operator)).toEqual({ [BIND]: 0, [JOIN]: 0, [GUARD]: 0 }),
  );

  await install();
  clock.skip(CHECK_PERIOD_MS);
  await eventually(async () =>
    expect(await enforced(operator)).toEqual({ [BIND]: 1, [JOIN]: 1, [GUARD]: 1 }),
  );
  expect(warnings()).toEqual([
    expect.stringMatching(`^There is no tenant boundary.*lacks the admission policy ${BIND}`),
    expect.stringMatching(`^There is no tenant boundary.*lacks the binding of the admission policy ${JOIN}`),
    expect.stringMatching(`^The CRDs can be deleted.*${GUARD} does not have the action Deny`),
  ]);
});

it('runs on a server that does not serve admission policies, and says what that means', async () => {
  const api = 'admissionregistration.k8s.io/v1';
  const old = await startHub({
    apiServerFlags: [
      `--runtime-config=${api}/validatingadmissionpolicies=false,${api}/validatingadmissionpolicybindings=false`,
      '--disable-admission-plugins=ValidatingAdmissionPolicy',
    ],
  });
  onTestFinished(() => old.stop());
  const { operator, warnings } = await start({}, old);
  expect(await enforced(operator)).toEqual({ [BIND]: 0, [JOIN]: 0, [GUARD]: 0 });
  expect(warnings()).toHaveLength(3);
  expect(warnings()[0]).toMatch(/^There is no tenant boundary.*needs Kubernetes 1\.30 or later/);
});
