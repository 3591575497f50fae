import { expect, it } from 'vitest';
import { nameProblem, parseSyncTarget } from '../../../../src/api/sync-target.js';
import { argoCandidate } from '../../../../src/standalone/membership/import/argocd.js';
import { failed, skipped } from '../../../../src/standalone/membership/import/candidate.js';
import { clusterNameFrom, labelsFrom } from '../../../../src/standalone/membership/import/naming.js';
import { planImport, type Surveyed } from '../../../../src/standalone/membership/import/plan.js';

it.each([
  'https://kubernetes.default.svc',
  'https://kubernetes.default.svc.cluster.local:443/',
  'kubernetes.default',
])("skips Argo CD's entry for its own cluster at %s", (server) => {
  const data = { server: btoa(server), config: btoa('{"bearerToken": "x"}') };
  const secret = { metadata: { namespace: 'argocd', name: 'own' }, data };
  expect(argoCandidate(secret, { namespaces: [], projectClusters: false }).access).toEqual(
    skipped(expect.stringContaining('Argo CD runs on')),
  );
});

it('makes a valid name of any text, and keeps long ones apart', () => {
  const names = ['a--b', '_Prod.EU_', '東京', '大阪', `${'a'.repeat(70)}1`, `${'a'.repeat(70)}2`].map(
    clusterNameFrom,
  );
  expect(names.slice(0, 2)).toEqual(['a--b', 'prod-eu']);
  expect(names.flatMap((name) => nameProblem(name) ?? [])).toEqual([]);
  expect(new Set(names).size).toBe(names.length);
});

it("leaves out the hub's own labels and those of deployment tools", () => {
  const reserved = ['cluster.open-cluster-management.io/clusterset', 'policy-propagator.io/sync-target'];
  const keys = [...reserved, 'env', 'cluster.x-k8s.io/provider', 'kustomize.toolkit.fluxcd.io/name'];
  expect(labelsFrom(Object.fromEntries(keys.map((key) => [key, 'x'])))).toEqual({
    labels: { env: 'x', 'cluster.x-k8s.io/provider': 'x' },
    reserved,
  });
});

/** Each entry is `tool name id`. The hub has `old` with the id 0, and `unknown` with none. */
it.each([
  ['one cluster in both tools', ['argocd a 1', 'cluster-api b 1'], ['skipped', 'join']],
  ['one cluster twice under one name', ['argocd a 1', 'argocd a 1'], ['join', 'skipped']],
  ['two names for one cluster in one tool', ['argocd a 1', 'argocd b 1'], ['failed', 'failed']],
  ['one name for two clusters', ['argocd a 1', 'cluster-api a 2'], ['failed', 'failed']],
  ['a name that an unreachable cluster also has', ['argocd a 1', 'argocd a down'], ['failed', 'failed']],
  ['a name that a skipped cluster also has', ['argocd a 1', 'argocd a skip'], ['join', 'skipped']],
  ['a name that has joined', ['argocd old 0', 'argocd old 1'], ['unchanged', 'failed']],
  ['a cluster that has joined', ['argocd a 0'], ['skipped']],
  ['a name whose cluster is not known', ['argocd unknown 1'], ['skipped']],
])('plans %s, in either order', (_, lines, expected) => {
  const entries = lines.map((line, index) => {
    const [tool, name, id] = line.split(' ');
    const answer = id === 'down' ? failed('') : id === 'skip' ? skipped('') : { kind: 'identified', id };
    return { tool, name, source: `n/${index}`, answer } as Surveyed;
  });
  const joined = Object.entries({ old: '0', unknown: undefined }).map(([name, id]) => ({
    id,
    target: parseSyncTarget({ metadata: { name } }),
  }));
  const kinds = (given: Surveyed[]) => planImport(given, { id: 'hub', joined }).map(({ step }) => step.kind);
  expect(kinds(entries)).toEqual(expected);
  expect(kinds(entries.toReversed())).toEqual(expected.toReversed());
});
