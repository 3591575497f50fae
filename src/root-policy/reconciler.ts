import type { HubContext } from '../hub/hub-context.js';
import { Planner, type PlannerOptions } from './planner.js';
import { RootStatusController } from './status-controller.js';

interface RootPolicyOptions extends PlannerOptions {
  readonly statusConcurrency: number;
}

/** All that is done for roots: their plans, which other controllers act on, and their status. */
export class RootPolicyReconciler {
  readonly plans: Planner;
  readonly #status: RootStatusController;

  constructor(hub: HubContext, options: RootPolicyOptions) {
    this.plans = new Planner(hub, options);
    this.#status = new RootStatusController(hub, this.plans, options.statusConcurrency);
  }

  get footprint(): number {
    return this.plans.footprint + this.#status.footprint;
  }

  async stop(): Promise<void> {
    await Promise.all([this.plans.stop(), this.#status.stop()]);
  }
}
