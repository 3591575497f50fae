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

/** What a rollout waits for before it lets a change or a removal through. */
export type RolloutWait =
  | { readonly kind: 'rollout-approval'; readonly wave: string; readonly revision: number }
  | { readonly kind: 'rollout-halted' | 'rolled-back'; readonly revision: number }
  | { readonly kind: 'rollout-turn' | 'rollout-paused' | 'rollout-invalid' | 'removal-approval' };

/** The first thing that stands between a cluster and complying with the present policy. It quotes no report. */
export type Cause =
  | { readonly kind: 'none' | 'no-report' | 'unavailable' }
  | { readonly kind: 'disabled' | 'not-selected' | 'rollout-required' }
  | { readonly kind: 'no-namespace' | 'terminating' | 'undelivered' }
  | { readonly kind: 'exempt'; readonly override: string }
  | (RolloutWait & { readonly rollout: string })
  | { readonly kind: 'window'; readonly windows: readonly string[]; readonly isInvalid: boolean }
  | { readonly kind: 'template-error'; readonly on: 'hub' | 'cluster' }
  /** `policies` are the roots that it waits for, each as `namespace/name`. */
  | { readonly kind: 'dependency'; readonly policies: readonly string[] }
  /** `inform-only` is a template that would not be repaired under `enforce` either. */
  | { readonly kind: 'violation'; readonly remediation: 'inform' | 'inform-only' | 'enforce' }
  /** The caller may not read what would tell. */
  | { readonly kind: 'hidden'; readonly right: Right };

/** A request that RBAC can allow. */
export interface Right {
  readonly verb: 'get' | 'list';
  /** With its group, as kubectl takes it: `policies.policy.open-cluster-management.io`. */
  readonly resource: string;
  readonly namespace?: string;
  readonly name?: string;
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

/** Of one cluster that was asked about by name. */
export interface CellExplanation extends Explanation {
  readonly cause: Cause;
}

export interface NextStep {
  readonly text: string;
  /** Each `line` is for a POSIX shell, with its words quoted. */
  readonly commands: readonly { readonly purpose: string; readonly line: string }[];
}
