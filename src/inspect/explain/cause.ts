import { effectiveDefinition } from '../../api/effective-definition.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import { keyOf } from '../../api/object.js';
import { parsePolicySpec, rootNameOf } from '../../api/policy.js';
import {
  isUnavailable,
  isViolated,
  templateResultsOf,
  type TemplateResult,
} from '../../api/replica-outcome.js';
import { parseReplicaStatus } from '../../api/replica-status.js';
import { POLICY_ROLLOUTS } from '../../api/resources.js';
import type { ShutWindow } from '../../placement/windows/timetable.js';
import type { Cause, Explanation } from './explanation.js';
import { isPlaced, type CellFacts } from './facts.js';
import { rightTo, rightToReplica } from './rights.js';
import { holdOn, rolloutWaitOf } from './rollout.js';
import { isBehind, renderedActionOf } from './staleness.js';
import { shutWindowOf, suspensionOf, windowHoldOn } from './windows.js';

function windowCause({ windows, cause }: ShutWindow): Cause {
  return { kind: 'window', windows, isInvalid: cause === 'Invalid' };
}

function rolloutCause(facts: CellFacts): Cause | undefined {
  const [hold, { staging, root }] = [holdOn(facts), facts];
  if (!hold) return undefined;
  if (hold === 'no-rollout') return { kind: 'rollout-required' };
  if (hold === 'template-error') return { kind: 'template-error', on: 'hub' };
  if (typeof staging !== 'object')
    return { kind: 'hidden', right: rightTo(POLICY_ROLLOUTS, { namespace: root.namespace }) };
  return { ...rolloutWaitOf(facts, staging), rollout: staging.rollout.name };
}

/** A rollout gives no turn to a cluster that is shut, so there the window is what to look at. */
function gateCause(facts: CellFacts): Cause | undefined {
  const [rollout, window] = [rolloutCause(facts), windowHoldOn(facts)];
  return window && (!rollout || rollout.kind === 'rollout-turn') ? windowCause(window) : rollout;
}

function placementCause({ root, routing, cluster }: CellFacts): Cause {
  if (root.spec.disabled) return { kind: 'disabled' };
  // Only an exemption can apply to a cluster that is no target.
  const [exemption] = routing === 'forbidden' ? [] : (routing.placement.overrides?.get(cluster) ?? []);
  return exemption ? { kind: 'exempt', override: exemption.name } : { kind: 'not-selected' };
}

function deliveryCause(facts: CellFacts): Cause | undefined {
  const { replica, replicaError, namespace } = facts;
  if (replica === 'absent' && namespace === 'absent') return { kind: 'no-namespace' };
  if (stringAt(replica, 'metadata', 'deletionTimestamp')) return { kind: 'terminating' };
  return replicaError !== undefined || isBehind(facts) ? { kind: 'undelivered' } : undefined;
}

function remediationOf(
  definition: JsonObject,
  action: string | undefined,
): Extract<Cause, { kind: 'violation' }>['remediation'] {
  const under = (policyAction: string | undefined): string | undefined =>
    stringAt(effectiveDefinition(definition, policyAction), 'spec', 'remediationAction')?.toLowerCase();
  // Other kinds, such as certificates and Gatekeeper's constraints, never repair what is already there.
  const canRepair = definition.kind === 'ConfigurationPolicy' || definition.kind === 'OperatorPolicy';
  if (!canRepair || under('enforce') === 'inform') return 'inform-only';
  return under(action) === 'enforce' ? 'enforce' : 'inform';
}

function violationCause(facts: CellFacts, replica: JsonObject, results: readonly TemplateResult[]): Cause {
  const violated = results.filter(isViolated);
  const remediations = (violated.length > 0 ? violated : results).map(({ definition = {} }) =>
    remediationOf(definition, renderedActionOf(replica)),
  );
  if (!remediations.includes('enforce'))
    return { kind: 'violation', remediation: remediations.includes('inform') ? 'inform' : 'inform-only' };
  const window = suspensionOf(facts) === undefined ? undefined : shutWindowOf(facts);
  return window ? windowCause(window) : { kind: 'violation', remediation: 'enforce' };
}

/** Where the cluster's reports name some of the dependencies, the others are met. */
function dependencyCause(replica: JsonObject, results: readonly TemplateResult[]): Cause {
  const { dependencies = [], 'policy-templates': templates } = parsePolicySpec(replica);
  const extra = templates.flatMap(({ extraDependencies = [] }, index) =>
    results[index]?.compliance === 'Pending' ? extraDependencies : [],
  );
  const all = [...dependencies, ...extra];
  const words = new Set(results.flatMap(({ history }) => history[0]?.message.match(/[\w.-]*\w/g) ?? []));
  const named = all.filter(({ name }) => words.has(name));
  const roots = (named.length > 0 ? named : all).flatMap(({ kind, name }) =>
    kind === 'Policy' ? (rootNameOf(name) ?? []) : [],
  );
  return { kind: 'dependency', policies: [...new Set(roots.map(keyOf))] };
}

function reportedCause(facts: CellFacts, outcome: Explanation['outcome']): Cause {
  const { replica, root, cluster } = facts;
  if (outcome === 'compliant') return { kind: 'none' };
  const status = typeof replica === 'object' ? parseReplicaStatus(replica) : undefined;
  const results = typeof replica === 'object' && status ? templateResultsOf(replica, status) : [];
  const error = results.find((result) => result.error)?.error;
  if (error && outcome !== 'violation') return { kind: 'template-error', on: error.on };
  if (isUnavailable(facts.managedCluster)) return { kind: 'unavailable' };
  if (typeof replica !== 'object') return { kind: 'hidden', right: rightToReplica(root, cluster) };
  if (outcome === 'violation') return violationCause(facts, replica, results);
  return outcome === 'pending' ? dependencyCause(replica, results) : { kind: 'no-report' };
}

/** A gate comes before what the cluster reports, because the change that it holds may be the very repair. */
export function causeOf(facts: CellFacts, outcome: Explanation['outcome']): Cause {
  const gate = gateCause(facts);
  if (gate) return gate;
  return isPlaced(facts) ? (deliveryCause(facts) ?? reportedCause(facts, outcome)) : placementCause(facts);
}
