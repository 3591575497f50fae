import type { HubContext } from '../hub/hub-context.js';
import { Component } from '../runtime/component.js';
import { Planner, type PlannerOptions } from './planner.js';
import { RootStatusController } from './status-controller.js';

interface RootPolicyOptions extends PlannerOptions {
  readonly statusConcurrency: number;
}

/** All that is done for roots: their plans, which other controllers act on, and their status. */
export class RootPolicyReconciler extends Component {
  readonly plans: Planner;

  constructor(hub: HubContext, options: RootPolicyOptions) {
    super();
    this.plans = this.own(new Planner(hub, options));
    this.own(new RootStatusController(hub, this.plans, options.statusConcurrency));
  }
}
