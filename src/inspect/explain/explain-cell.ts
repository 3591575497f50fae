import type { ObjectName } from '../../api/object.js';
import { replicaNameOf } from '../../api/policy.js';
import { MANAGED_CLUSTERS, NAMESPACES, POLICIES } from '../../api/resources.js';
import { compilePolicy } from '../../replicated-policy/render/compiled-policy.js';
import type { TemplateOptions } from '../../templates/environment.js';
import { planFindingsOf } from '../plan/findings.js';
import { readPlans } from '../plan/read-plans.js';
import { lookupsOf, type ObjectSource } from '../source/object-source.js';
import { causeOf } from './cause.js';
import { expectRendered } from './expectation.js';
import { explain } from './explain.js';
import type { CellExplanation } from './explanation.js';
import { isPlaced, type CellFacts } from './facts.js';
import { destinationOf, readPolicyFacts, see } from './gather.js';
import { replicaFactsOf } from './unreadable.js';

interface CellInput {
  readonly source: ObjectSource;
  /** For the templates' lookups, if they are not to go through `source`. */
  readonly lookupSource?: ObjectSource;
  readonly root: ObjectName;
  readonly cluster: string;
  readonly templates: TemplateOptions;
  readonly signal: AbortSignal;
}

/** `undefined` for no such policy. It only reads, and says what the caller was not allowed to see. */
export async function explainCell(input: CellInput): Promise<CellExplanation | undefined> {
  const facts = await readCellFacts(input);
  return facts && explainWithPlan(facts, input.source);
}

/** It reads the cluster's plan only where a template is violated. */
export async function explainWithPlan(facts: CellFacts, source: ObjectSource): Promise<CellExplanation> {
  const { root, cluster } = facts;
  const told = explain(facts);
  const explanation = { ...told, cause: causeOf(facts, told.outcome) };
  if (
    explanation.outcome === 'not-placed' ||
    !explanation.templates.some(({ compliance }) => compliance === 'NonCompliant')
  )
    return explanation;
  const plan = (await readPlans(source, { namespace: cluster, name: replicaNameOf(root) }))(cluster);
  return typeof plan === 'object' ? { ...explanation, plan: planFindingsOf(facts, plan) } : explanation;
}

/** `undefined` for no such policy. */
export async function readCellFacts(input: CellInput): Promise<CellFacts | undefined> {
  const { source, root, cluster, templates, signal } = input;
  const [policy, managedCluster, namespace, replica] = await Promise.all([
    readPolicyFacts(source, root),
    see(source, MANAGED_CLUSTERS, { name: cluster }),
    see(source, NAMESPACES, { name: cluster }),
    see(source, POLICIES, { namespace: cluster, name: replicaNameOf(root) }),
  ]);
  if (!policy) return undefined;
  const facts: CellFacts = {
    ...policy,
    cluster,
    managedCluster,
    namespace: typeof namespace === 'object' ? 'present' : namespace,
    ...replicaFactsOf(replica),
  };
  const destination = destinationOf(policy, cluster, replica);
  if (!destination || !isPlaced(facts)) return facts;

  // Lookups run as the caller, never as the policy's account, which may see more than the caller.
  const lookups = lookupsOf(input.lookupSource ?? source);
  const rendering = await expectRendered(
    compilePolicy(policy.root, {}, templates),
    destination,
    lookups,
    signal,
  );
  signal.throwIfAborted();
  return { ...facts, ...rendering };
}
