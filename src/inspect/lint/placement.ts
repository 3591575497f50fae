import { LabelSelectorError } from '../../api/label-selector.js';
import { parsePlacement, type Toleration } from '../../api/placement-spec.js';
import { selectorFrom } from '../../api/selector-spec.js';
import { STOCK_TAINTS } from '../../api/well-known.js';
import { Misconfiguration } from '../../placement/scheduler/misconfiguration.js';
import { checkTolerations, toleratedUntil } from '../../placement/scheduler/taints.js';
import type { FieldPath } from '../source/manifests/manifest.js';
import { error, warning, type Problem, type LintedObject } from './finding.js';

const TOLERATIONS: FieldPath = ['spec', 'tolerations'];

function refusalOf(path: FieldPath, check: () => unknown): Problem[] {
  try {
    check();
    return [];
  } catch (thrown) {
    if (!(thrown instanceof Misconfiguration || thrown instanceof LabelSelectorError)) throw thrown;
    return [error('invalid-placement', path, thrown.message)];
  }
}

function checkStockTaints(tolerations: readonly Toleration[]): Problem[] {
  const dropping = Object.values(STOCK_TAINTS).filter((key) => {
    const taints = [{ key, value: '', effect: 'NoSelect', timeAdded: 0 }] as const;
    return toleratedUntil({ taints }, tolerations, { alreadyChosen: true, now: 0 }) <= 0;
  });
  if (dropping.length === 0) return [];
  const message = `with the stock taints of Open Cluster Management, a cluster loses its policies the moment that it is out of reach: tolerate ${dropping.join(' and ')}`;
  return [warning('placement-drops-unreachable', TOLERATIONS, message)];
}

export function checkPlacement({ object, name }: LintedObject): Problem[] {
  const named = parsePlacement({ metadata: { name } }).spec;
  const naming =
    'errorMessage' in named ? [error('name-too-long', ['metadata', 'name'], named.errorMessage)] : [];
  const { spec } = parsePlacement({ metadata: { name: '' }, spec: object.spec });
  // The schema check reports a spec that cannot be read.
  if ('errorMessage' in spec) return naming;
  return [
    ...naming,
    ...spec.predicates.flatMap(({ requiredClusterSelector: selectors }, index) =>
      (['labelSelector', 'claimSelector'] as const).flatMap((field) =>
        refusalOf(['spec', 'predicates', index, 'requiredClusterSelector', field], () =>
          selectorFrom(selectors[field]),
        ),
      ),
    ),
    ...refusalOf(TOLERATIONS, () => checkTolerations(spec.tolerations)),
    ...checkStockTaints(spec.tolerations),
  ];
}
