import { parsePlan, type PolicyPlan } from '../../api/policy-plan.js';
import { POLICY_PLANS } from '../../api/resources.js';
import { unlessForbidden, unlessNotFound } from '../../kube/errors.js';
import type { Seen } from '../explain/facts.js';
import type { Filter, ObjectSource } from '../source/object-source.js';

/** Gives each cluster the plan of one replica name. A hub without the CRD has none. */
export async function readPlans(
  source: ObjectSource,
  filter: Filter,
): Promise<(cluster: string) => Seen<PolicyPlan>> {
  const found = await unlessForbidden(
    unlessNotFound(source.find(POLICY_PLANS, filter)).then((objects = []) => objects),
  );
  const plans = new Map(found?.map(parsePlan).map((plan) => [plan.namespace, plan]));
  return (cluster) => plans.get(cluster) ?? (found ? 'absent' : 'forbidden');
}
