import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../api/errors.js';
import { stringAt } from '../../api/json.js';
import { keyOf, type ObjectName } from '../../api/object.js';
import { PLAN_ACTIONS, type PlanAction } from '../../api/policy-plan.js';
import { replicaNameOf } from '../../api/policy.js';
import { OWNER_LABEL } from '../../api/sync-target-names.js';
import { readCellFacts } from '../explain/explain-cell.js';
import type { PlanFinding } from '../explain/explanation.js';
import { isPlaced, type CellFacts } from '../explain/facts.js';
import { readPolicyFacts } from '../explain/gather.js';
import { readFleet, survey, type Survey } from '../explain/survey.js';
import { Grouping, type Group } from '../preview/groups.js';
import { NO_PLAN, planFindingsOf } from './findings.js';
import { readPlans } from './read-plans.js';

/** A syncer publishes its plan just after its verdict. */
const RETRY_GAPS_MS = [0, 500, 1500];

export interface FleetPlan {
  readonly policy: string;
  /** How many it is placed on, and how many of those would change or are unknown. A cluster can be both. */
  readonly clusters: Readonly<Record<'placed' | 'changing' | 'unknown', number>>;
  /** Of all the clusters together. */
  readonly totals: Readonly<Record<string, number>>;
  readonly groups: readonly Group<PlanAction>[];
}

export interface PlanRequest extends Survey {
  readonly root: ObjectName;
  /** Without it, all that the policy is placed on. */
  readonly cluster?: string;
  readonly signal: AbortSignal;
}

/** Resolves to false for no such policy. */
async function visitCells(request: PlanRequest, visit: (facts: CellFacts) => void): Promise<boolean> {
  const { source, root, cluster } = request;
  if (cluster !== undefined) {
    const facts = await readCellFacts({ ...request, cluster, templates: { denylist: [] } });
    if (facts && !isPlaced(facts)) throw new UserError(`${keyOf(root)} is not placed on ${cluster}.`);
    if (facts) visit(facts);
    return facts !== undefined;
  }
  const [policy, fleet] = await Promise.all([readPolicyFacts(source, root), readFleet(source)]);
  if (policy) await survey(request, fleet, [policy], [], visit);
  return policy !== undefined;
}

function distinct(
  findings: readonly PlanFinding[],
  identity: (finding: PlanFinding) => object,
): PlanFinding[] {
  return [...new Map(findings.map((finding) => [JSON.stringify(identity(finding)), finding])).values()];
}

function awaitsPlan({ managedCluster }: CellFacts, findings: readonly PlanFinding[]): boolean {
  const hasOurSyncer = stringAt(managedCluster, 'metadata', 'labels', OWNER_LABEL) !== undefined;
  return hasOurSyncer && findings.some(({ notes }) => notes[0] === NO_PLAN);
}

/** What enforcing a policy would do, as its clusters have published it. `undefined` for no such policy. */
export async function planFleet(request: PlanRequest): Promise<FleetPlan | undefined> {
  const { source, root, cluster, signal } = request;
  const policy = keyOf(root);
  const grouping = new Grouping(PLAN_ACTIONS);
  const clusters = { placed: 0, changing: 0, unknown: 0 };
  const totals = Object.fromEntries(PLAN_ACTIONS.map((action) => [action, 0]));
  const add = (facts: CellFacts, findings: readonly PlanFinding[]): void => {
    clusters.placed++;
    clusters.changing += Number(findings.some(({ action }) => action !== 'none' && action !== 'unknown'));
    clusters.unknown += Number(findings.some(({ action }) => action === 'unknown'));
    // Two entries can be about one object, or even ask for the same change.
    for (const { action } of distinct(findings, (one) => [one.action, one.object ?? one]))
      totals[action] = (totals[action] ?? 0) + 1;
    for (const finding of distinct(findings, (one) => one))
      grouping.add(facts.cluster, { policy, ...finding });
  };

  const where = { namespace: cluster, name: replicaNameOf(root) };
  let planOn = await readPlans(source, where);
  let waiting: CellFacts[] = [];
  const visit = (facts: CellFacts, isLastTry = false): void => {
    if (!isPlaced(facts)) return;
    const findings = planFindingsOf(facts, planOn(facts.cluster));
    if (!isLastTry && awaitsPlan(facts, findings)) waiting.push(facts);
    else add(facts, findings);
  };
  if (!(await visitCells(request, visit))) return undefined;
  for (const gapMs of RETRY_GAPS_MS) {
    const cells = waiting;
    if (cells.length === 0) break;
    await sleep(gapMs, undefined, { signal });
    [planOn, waiting] = [await readPlans(source, where), []];
    for (const facts of cells) visit(facts, gapMs === RETRY_GAPS_MS.at(-1));
  }
  return { policy, clusters, totals, groups: grouping.groups() };
}
