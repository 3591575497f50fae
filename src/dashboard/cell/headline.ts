// The matrix is drawn from the operator's caches, and an explanation from what the viewer may read. This settles
// what the panel says where the two differ.
import { CLUSTER_SETS, SET_BINDINGS } from '../../api/cluster-resources.js';
import {
  MAINTENANCE_WINDOWS,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  PLACEMENTS,
  POLICIES,
  POLICY_OVERRIDES,
  POLICY_PLANS,
  POLICY_ROLLOUTS,
  POLICY_SETS,
} from '../../api/resources.js';
import type { CellExplanation, Explanation, Right } from '../../inspect/explain/explanation.js';
import { qualifiedNameOf } from '../../inspect/explain/rights.js';
import { stateAt, type Matrix } from '../fleet/matrix.js';
import type { CellState } from '../fleet/wire.js';
import type { CellDetail } from './wire.js';

type Outcome = Explanation['outcome'];

const OUTCOMES: Readonly<Record<CellState, Outcome>> = {
  '.': 'not-placed',
  c: 'compliant',
  n: 'violation',
  p: 'pending',
  w: 'awaiting',
  e: 'delivery-failure',
};

/** What a cell's state says by itself. */
const MEANINGS: Readonly<Record<Outcome, string>> = {
  'not-placed': 'The cluster does not have the policy.',
  compliant: 'The cluster last reported that it complies.',
  violation: 'The cluster last reported that it does not comply.',
  pending: 'The cluster last reported the policy as pending.',
  awaiting: 'The cluster has no verdict on the policy.',
  'delivery-failure': 'The cluster cannot have judged the policy.',
};

/** These add detail to an explanation, and never change its outcome. */
const DETAILS = new Set([POLICY_PLANS, CLUSTER_SETS, SET_BINDINGS].map(qualifiedNameOf));
/** Without any one of these, a cluster that is exempt looks like one that no Placement chooses. */
const PLACING = new Set(
  [PLACEMENT_BINDINGS, POLICY_SETS, PLACEMENTS, PLACEMENT_DECISIONS, PLACEMENT_RULES].map(qualifiedNameOf),
);
/** The rights that tell the most come first. */
const TELLING = [POLICIES, PLACEMENT_BINDINGS, POLICY_OVERRIDES, POLICY_ROLLOUTS, MAINTENANCE_WINDOWS].map(
  qualifiedNameOf,
);

/** `undefined` for a policy or a cluster that is too new to be in the matrix. */
export function outcomeIn(
  { clusters, policies }: Matrix,
  policy: string,
  cluster: string,
): Outcome | undefined {
  const row = policies.find(({ key }) => key === policy);
  const column = clusters.findIndex(({ name }) => name === cluster);
  return row && column >= 0 ? OUTCOMES[stateAt(row.cells, column)] : undefined;
}

function mostTelling(rights: readonly Right[]): Right | undefined {
  const deciding = rights.filter(({ resource }) => !DETAILS.has(resource));
  return TELLING.flatMap((name) => deciding.filter(({ resource }) => resource === name))[0] ?? deciding[0];
}

function withoutGuessedCause(explanation: CellExplanation, missingRights: readonly Right[]): CellExplanation {
  const right = missingRights.find(({ resource }) => PLACING.has(resource));
  return right && explanation.cause.kind === 'not-selected'
    ? { ...explanation, cause: { kind: 'hidden', right } }
    : explanation;
}

/**
 * With all rights, an explanation that differs knows more than the cell, as of a replica that is out of date, and is
 * kept. With fewer it is a wrong guess, so its outcome and the reasons for that outcome give way to the cell.
 */
export function agreeingWith(
  cell: Outcome | undefined,
  explanation: CellExplanation,
  missingRights: readonly Right[],
): Pick<CellDetail, 'headline' | 'explanation'> {
  const { outcome, summary, reasons } = explanation;
  if (cell === undefined || cell === outcome)
    return { headline: { outcome, summary }, explanation: withoutGuessedCause(explanation, missingRights) };
  const right = mostTelling(missingRights);
  if (!right) return { headline: { outcome: cell, summary: `${MEANINGS[cell]} ${summary}` }, explanation };
  const headline = {
    outcome: cell,
    summary: `${MEANINGS[cell]} You lack a right that it takes to tell more.`,
  };
  return {
    headline,
    explanation: {
      ...explanation,
      ...headline,
      reasons: reasons.filter(({ effect }) => effect === 'none' || effect === 'modifies'),
      cause: { kind: 'hidden', right },
    },
  };
}
