import type { watchAutomations } from '../automation/cache.js';
import { AutomationController } from '../automation/controller.js';
import { KeyRotationController } from '../encryption/rotation-controller.js';
import { RotationFollower } from '../encryption/rotation-follower.js';
import type { History } from '../history/history.js';
import { HistoryLeader } from '../history/leader.js';
import type { IsConfirmed } from '../hub/confirmation.js';
import { OverrideController } from '../placement/overrides/controller.js';
import type { Plans } from '../placement/plan.js';
import { WindowStatusController } from '../placement/windows/status-controller.js';
import { WindowTracker } from '../placement/windows/tracker.js';
import { ReplicatedPolicyController } from '../replicated-policy/controller.js';
import type { HeldReplicas } from '../replicated-policy/held-replicas.js';
import type { ReplicaHistory } from '../replicated-policy/history.js';
import { RolloutController } from '../rollout/controller.js';
import { PolicySetController } from '../root-policy/policy-set/controller.js';
import { RootPolicyReconciler } from '../root-policy/reconciler.js';
import type { Component } from '../runtime/component.js';
import type { ConnectedHub } from './hub-connection.js';
import { DEFAULT_OPTIONS, type OperatorOptions } from './options.js';

const DAY_MS = 86_400_000;

export type RunningController = Pick<Component, 'footprint' | 'stop'>;

export type Controllers = Readonly<Record<string, RunningController>> & {
  readonly roots: RootPolicyReconciler;
  readonly replicas: ReplicatedPolicyController;
};

/** Plans each root and keeps its status, until it is stopped. */
export function startRootPolicyReconciler(
  hub: ConnectedHub,
  { concurrency }: OperatorOptions = DEFAULT_OPTIONS,
): RootPolicyReconciler {
  return new RootPolicyReconciler(hub, {
    concurrency: concurrency.rootPolicy,
    statusConcurrency: concurrency.policyStatus,
    isAnnouncement: (value) => hub.keys.isAnnouncement(value),
  });
}

/** Keeps the replicas that the plans want and removes the rest, as far as their gates allow, until it is stopped. */
export function startReplicatedPolicyReconciler(
  hub: ConnectedHub,
  plans: Plans,
  { concurrency, templates, tokens, standalone }: OperatorOptions = DEFAULT_OPTIONS,
  history?: ReplicaHistory,
  overrides?: OverrideController,
  holds?: HeldReplicas,
  isConfirmed: IsConfirmed = () => true,
): ReplicatedPolicyController {
  const windows = new WindowTracker(hub);
  return new ReplicatedPolicyController(hub, plans, {
    windows,
    rollouts: new RolloutController(hub, plans, windows, isConfirmed),
    concurrency: concurrency.replicatedPolicy,
    keys: hub.keys,
    onPatched: (report) => overrides?.report(report),
    history,
    holds: holds?.beginTerm(),
    marksSecrets: standalone !== undefined,
    templates,
    tokens,
  });
}

/** Starts everything that only the leader does. The caches must be whole. */
export function startControllers(
  hub: ConnectedHub,
  {
    history,
    automations,
    holds,
    isConfirmed,
  }: {
    readonly history: History;
    readonly automations: ReturnType<typeof watchAutomations>;
    readonly holds?: HeldReplicas;
    readonly isConfirmed?: IsConfirmed;
  },
  options: OperatorOptions,
): Controllers {
  if (options.reportCompliance) hub.metrics.reportCompliance();
  const roots = startRootPolicyReconciler(hub, options);
  const historyLeader: HistoryLeader = new HistoryLeader(hub, history, {
    plans: roots.plans,
    isBuilding: () => replicas.isBuilding,
    rebuild: (replicaKeys) => replicas.rebuild(replicaKeys),
  });
  const overrides = new OverrideController(hub, roots.plans);
  const replicas = startReplicatedPolicyReconciler(
    hub,
    roots.plans,
    options,
    historyLeader,
    overrides,
    holds,
    isConfirmed,
  );
  const perPolicy = {
    roots,
    replicas,
    overrides,
    history: historyLeader,
    automations: new AutomationController(hub, automations),
  };
  if (!hub.cache.ownsHubWork) return { ...perPolicy, keyAnnouncements: new RotationFollower(hub, hub.keys) };
  return {
    ...perPolicy,
    windows: new WindowStatusController(hub),
    policySets: new PolicySetController(hub, roots.plans),
    keyRotation: new KeyRotationController(hub, hub.keys, {
      periodMs: options.keyRotationDays * DAY_MS,
      concurrency: options.concurrency.keyRotation,
    }),
  };
}
