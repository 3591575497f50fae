import { countOfLeftovers, leftoverPhrases } from '../../api/leftovers.js';
import { keyOf } from '../../api/object.js';
import { contentRevisionOf, ROLLBACK_CAUSES } from '../../api/rollout-history.js';
import type { WaveStatus } from '../../api/rollout-status.js';
import { nextSteps } from '../../inspect/rollout/next-steps.js';
import type { RolloutReport } from '../../inspect/rollout/report.js';
import type { Rights } from './rights.js';
import { standingOf } from './urgency.js';
import type { FailureView, RollbackView, RolloutView, WaveView } from './wire.js';

function waveOf(wave: WaveStatus): WaveView {
  const { name, phase, approval, clusters, waiting, progressing, succeeded, failed } = wave;
  return { name, phase, isManual: approval !== undefined, clusters, waiting, progressing, succeeded, failed };
}

function rollbackOf({ rollback, history }: RolloutReport): RollbackView | undefined {
  if (!rollback) return undefined;
  const { pending, restored, compliant, nonCompliant, unrestorable, unserved } = rollback;
  const [cause, toRevision] = [
    ROLLBACK_CAUSES[rollback.cause],
    contentRevisionOf(rollback.toRevision, history),
  ];
  return { cause, toRevision, pending, restored, compliant, nonCompliant, unrestorable, unserved };
}

/** The operator has already left out of the status any message that may quote a secret. */
function failuresOf({ namespace, failures = [] }: RolloutReport, rights: Rights): FailureView[] {
  return failures.flatMap(({ cluster, policy, reason, message }) => {
    const root = { namespace, name: policy };
    if (!rights.seesCluster(cluster) || !rights.seesRoot(root)) return [];
    return [{ cluster, policy: keyOf(root), reason, ...(rights.seesReplica(root, cluster) && { message }) }];
  });
}

function textsOf({ phase, message, rollbackError, leftovers }: RolloutReport): RolloutView['texts'] {
  return {
    invalid: phase === 'Invalid' ? message : undefined,
    snapshotError: rollbackError,
    leftovers: leftovers ? leftoverPhrases(leftovers) : [],
  };
}

/** It picks each field by name, so that one which is added to the status reaches no viewer unasked. */
export function viewOfRollout(report: RolloutReport, rights: Rights): RolloutView {
  const { namespace, target, phase, revision, failed, removals, leftovers, waves = [] } = report;
  const names = report.policies ?? (target.kind === 'Policy' ? [target.name] : []);
  const policies = names.map((name) => ({ namespace, name })).filter(rights.seesRoot);
  const record = report.history?.find((one) => one.revision === revision);
  const [steps, failures] = [nextSteps(report), failuresOf(report, rights)];
  return {
    key: keyOf(report),
    standing: standingOf(phase, steps),
    phase,
    revision,
    startedAt: record?.startedAt,
    endedAt: record?.endedAt,
    policySet: target.kind === 'PolicySet' ? target.name : undefined,
    policies: policies.map(keyOf),
    hiddenPolicies: names.length - policies.length,
    steps,
    waves: waves.map(waveOf),
    failed,
    failures,
    hiddenFailures: (report.failures?.length ?? 0) - failures.length,
    heldRemovals: (removals?.held ? (removals.sample ?? []) : []).filter(rights.seesCluster),
    rollback: rollbackOf(report),
    leftovers: leftovers ? countOfLeftovers(leftovers) : 0,
    texts: rights.seesAll ? textsOf(report) : undefined,
  };
}
