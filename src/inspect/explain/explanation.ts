import type { PlanAction } from '../../api/policy-plan.js';

/** One step of the answer to why a cluster has or lacks a policy. The texts are whole sentences. */
export interface Reason {
  readonly topic:
    'policy' | 'binding' | 'set' | 'exclusion' | 'placement' | 'override' | 'rollout' | 'window';
  /** Whether it speaks for the cluster having the policy, against it, or neither. */
  readonly effect: 'places' | 'withholds' | 'modifies' | 'none';
  readonly text: string;
}

/** Something that a template read. It never has a value. */
export interface TemplateRead {
  readonly template: string;
  readonly kind: string;
  readonly namespace: string;
  /** Empty for a list. */
  readonly name: string;
  readonly selector?: string;
  readonly key?: string;
  readonly found: boolean;
}

/** What enforcing would do about one thing on one cluster. Its texts come from the cluster. */
export interface PlanFinding {
  readonly action: PlanAction;
  readonly template?: string;
  /** Such as `ConfigMap default/settings`. */
  readonly object?: string;
  readonly notes: readonly string[];
  /** The lines of a unified diff. */
  readonly diff: readonly string[];
}

export interface Explanation {
  /** `namespace/name`. */
  readonly policy: string;
  readonly cluster: string;
  /** A `delivery-failure` says nothing about the cluster's configuration; a `violation` does. */
  readonly outcome: 'not-placed' | 'delivery-failure' | 'awaiting' | 'pending' | 'violation' | 'compliant';
  readonly summary: string;
  readonly reasons: readonly Reason[];
  readonly reads: readonly TemplateRead[];
  /** Only for a violation whose plan the cluster has published, and the caller may read. */
  readonly plan?: readonly PlanFinding[];
  readonly templates: readonly {
    readonly name: string;
    readonly compliance?: 'Compliant' | 'NonCompliant' | 'Pending';
    /** From the hub's templates, or from the cluster's attempt to apply it. */
    readonly error?: string;
    /** Newest first. They come from the cluster, and are to be shown as text. */
    readonly messages: readonly { readonly time?: string; readonly text: string }[];
  }[];
}
