import type { KeyCache } from '../encryption/key-cache.js';
import { KeyRotationController } from '../encryption/rotation-controller.js';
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
  keys: KeyCache,
  options: OperatorOptions,
): Readonly<Record<string, RunningController>> {
  const { concurrency, templates, tokens, keyRotationDays } = options;
  const planner = new Planner(hub, {
    concurrency: concurrency.rootPolicy,
    isAnnouncement: (value) => keys.isAnnouncement(value),
  });
  return {
    planner,
    rootStatus: new RootStatusController(hub, planner, concurrency.policyStatus),
    replicas: new ReplicatedPolicyController(hub, planner, {
      concurrency: concurrency.replicatedPolicy,
      keys,
      templates,
      tokens,
    }),
    policySets: new PolicySetController(hub, planner),
    keyRotation: new KeyRotationController(hub, keys, {
      periodMs: keyRotationDays * DAY_MS,
      concurrency: concurrency.keyRotation,
    }),
  };
}
