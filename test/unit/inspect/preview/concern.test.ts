import { expect, test } from 'vitest';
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
