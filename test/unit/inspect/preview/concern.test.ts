import { expect, test } from 'vitest';
import { NAMESPACES, POLICY_ROLLOUTS } from '../../../../src/api/resources.js';
import { ANNOTATIONS } from '../../../../src/api/well-known.js';
import { rootsWithLiftedGates } from '../../../../src/inspect/preview/lifted-gates.js';
import { readRollouts } from '../../../../src/inspect/preview/rollouts.js';
import { PolicyComparison } from '../../../../src/inspect/preview/policy-comparison.js';
import { Files } from '../../../../src/inspect/source/files.js';
import { readView } from '../../../../src/inspect/source/hub-view.js';
import * as make from '../../../support/objects.js';
import { objectOf } from './command.js';
import { placed } from './hub.js';

const filesOf = (manifests: readonly make.Manifest[]) =>
  manifests.map((one) => ({ object: objectOf(one), file: 'f' }));

const FROM_CONFIG_MAP = '{{hub fromConfigMap "" "values" "k" hub}}';
const POLICY = '"policy.open-cluster-management.io/v1" "Policy" "" "other"';

test.each([
  [FROM_CONFIG_MAP, make.configMap('values', { k: 'v' }), true],
  [FROM_CONFIG_MAP, make.policy('other'), false],
  [`{{hub (lookup ${POLICY}).spec.disabled hub}}`, make.policy('other'), true],
  [`<<hub toJson (lookup ${POLICY}) hub>>`, make.policy('other'), true],
])('a policy with %s is rendered only for a file that it could read', async (value, applied, isConcerned) => {
  const hub = { ...new Files(filesOf(placed({ value })), 'default').over(undefined), async *pages() {} };
  const [base, view] = await Promise.all([readView({ hub }), readView({ hub, files: filesOf([applied]) })]);
  const root = view.roots.find(({ name }) => name === 'p')!;
  const comparison = new PolicyComparison(root, { view, base, templates: { denylist: [] } });
  expect(comparison.isConcerned).toBe(isConcerned);
});

const rollout = (spec = {}, name = 'r') =>
  make.manifest(POLICY_ROLLOUTS, name, {
    spec: {
      targetRef: { kind: 'Policy', name: 'p' },
      waves: [{ name: 'all', clusterSelector: {} }],
      ...spec,
    },
  });
const namespace = (value: string) =>
  make.manifest(NAMESPACES, 'default', {}, { annotations: { [ANNOTATIONS.requireRollout]: value } });

test.each([
  ['the same rollout', rollout(), rollout(), false],
  ['another deadline', rollout(), rollout({ progressDeadline: '1h' }), false],
  ['another target', rollout(), rollout({ targetRef: { kind: 'Policy', name: 'typo' } }), true],
  ['no waves', rollout(), rollout({ waves: [] }), true],
  ['another limit on removals', rollout({ maxRemovals: 1 }), rollout({ maxRemovals: 9 }), true],
  ['the same requirement', namespace('true'), namespace('true'), false],
  ['no requirement', namespace('true'), namespace('false'), true],
])('files with %s lift a gate only if that would hold less', async (_, present, applied, isLifted) => {
  const hub = {
    ...new Files(filesOf([...placed({}), present]), 'default').over(undefined),
    async *pages() {},
  };
  const [base, view] = await Promise.all([readView({ hub }), readView({ hub, files: filesOf([applied]) })]);
  const liftedGates = await rootsWithLiftedGates(view, (await readRollouts(view)).rollouts!, base);
  const request = { view, base, liftedGates, templates: { denylist: [] } };
  expect(new PolicyComparison(view.roots[0]!, request).isConcerned).toBe(isLifted);
});
