import type { KeyCache } from '../encryption/key-cache.js';
import { KeyRotationController } from '../encryption/rotation-controller.js';
import type { History } from '../history/history.js';
import { HistoryLeader } from '../history/leader.js';
import type { HubContext } from '../hub/hub-context.js';
import { PolicySetController } from '../policy-set/controller.js';
import { ReplicatedPolicyController } from '../replicated-policy/controller.js';
import { Planner } from '../root-policy/planner.js';
import { RootStatusController } from '../root-policy/status-controller.js';
import type { OperatorOptions } from './options.js';

const DAY_MS = 86_400_000;

export interface RunningController {
  /** How many entries it holds in memory. It returns to zero when the objects behind them are gone. */
  readonly footprint: number;
  stop(): Promise<void>;
}

/** Starts everything that writes. The caches must be whole. */
export function startControllers(
  hub: HubContext,
  { keys, history }: { readonly keys: KeyCache; readonly history: History },
  options: OperatorOptions,
): Readonly<Record<string, RunningController>> {
  const { concurrency, templates, tokens, keyRotationDays } = options;
  const planner = new Planner(hub, {
    concurrency: concurrency.rootPolicy,
    isAnnouncement: (value) => keys.isAnnouncement(value),
  });
  const historyLeader: HistoryLeader = new HistoryLeader(hub, history, {
    isBuilding: () => replicas.isBuilding,
    rebuild: (replicaKeys) => replicas.rebuild(replicaKeys),
  });
  const rootStatus = new RootStatusController(hub, planner, concurrency.policyStatus);
  const replicas = new ReplicatedPolicyController(hub, planner, {
    concurrency: concurrency.replicatedPolicy,
    keys,
    history: historyLeader,
    templates,
    tokens,
  });
  return {
    planner,
    rootStatus,
    replicas,
    history: historyLeader,
    policySets: new PolicySetController(hub, planner),
    keyRotation: new KeyRotationController(hub, keys, {
      periodMs: keyRotationDays * DAY_MS,
      concurrency: concurrency.keyRotation,
    }),
  };
}
