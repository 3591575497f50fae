import type { Wanted } from '../replicated-policy/gate.js';

/** What the latest build of one governed replica came to. */
export interface Offer extends Wanted {
  /** `kept` has a template error and leaves the last good replica. `unbuilt` could not be rendered for now. */
  readonly state: 'delivered' | 'waiting' | 'kept' | 'unbuilt';
  /** Of its content. Absent if it is unbuilt. */
  readonly digest?: string;
  readonly error?: string;
}

/** Leave to write one content to one replica. */
export interface Grant {
  readonly digest: string | undefined;
  readonly rollout: string;
  readonly revision: number;
  readonly at: number;
}

/** What the gate and the controller tell each other, by replica key. A restart works it all out again. */
export class Offers {
  readonly offers = new Map<string, Offer>();
  readonly grants = new Map<string, Grant>();
  /** Unwanted replicas that may go. */
  readonly removals = new Set<string>();

  get footprint(): number {
    return this.offers.size + this.grants.size + this.removals.size;
  }
}
