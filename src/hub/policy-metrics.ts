import type { Counter, Histogram } from 'prom-client';
import { keyOf, type ObjectName } from '../api/object.js';
import { rootNameOf, type Compliance } from '../api/policy.js';
import { DURATION_BUCKETS } from '../runtime/metrics/metric-registry.js';
import type { Metrics } from '../runtime/metrics/metrics.js';
import type { HubCache } from './hub-cache.js';

const COMPLIANCE_VALUES: Readonly<Record<Compliance, number>> = {
  Compliant: 0,
  NonCompliant: 1,
  Pending: -1,
};

/** The metrics that dashboards and alerts for Open Cluster Management read, under the names that they know. */
export class PolicyMetrics {
  readonly rootSeconds: Histogram;
  readonly propagationSeconds: Histogram;
  /** Set by whoever runs the template resolvers. */
  countTemplateWatches: () => number = () => 0;
  readonly #metrics: Metrics;
  readonly #cache: HubCache;
  readonly #failures: Counter<'name' | 'namespace'>;

  constructor(metrics: Metrics, cache: HubCache) {
    this.#metrics = metrics;
    this.#cache = cache;
    // The name ends in "_bucket", so its series end in "_bucket_bucket". Existing queries rely on that.
    this.rootSeconds = metrics.histogram(
      'ocm_handle_root_policy_duration_seconds_bucket',
      'Time spent handling a root policy.',
    );
    this.#failures = metrics.counter(
      'policy_propagation_failure_total',
      "Failed attempts to write a root policy's status or its replicas.",
      ['name', 'namespace'],
    );
    // Consumers take the first number on a line that has this name, so the help must have no digit.
    metrics.gauge(
      'hub_templates_active_watches',
      'Distinct lookups that are followed for hub templates.',
      [],
      (gauge) => gauge.set(this.countTemplateWatches()),
    );
    this.propagationSeconds = metrics.histogram(
      'policy_propagator_propagation_latency_seconds',
      'Time from seeing a change to having written a replica for it.',
      [],
      [...DURATION_BUCKETS, 30, 60, 120, 300],
    );

    cache.policies.store.subscribe(({ before, after }) => {
      if (before?.kind === 'root' && after?.kind !== 'root') {
        this.#failures.remove({ name: before.name, namespace: before.namespace });
      }
    });
  }

  countFailure({ name, namespace }: ObjectName): void {
    if (this.#cache.root(keyOf({ namespace, name })) && this.#cache.owns({ namespace, name }))
      this.#failures.inc({ name, namespace });
  }

  /** Only a leader does, for its own roots, so that a sum over all pods counts each policy once. */
  reportCompliance(): void {
    const help =
      'Compliance of each root policy and replica: zero is compliant, one is not, minus one is pending or unknown.';
    this.#metrics.gauge(
      'policy_governance_info',
      help,
      ['cluster_namespace', 'policy', 'policy_namespace', 'type'],
      (gauge) => {
        for (const policy of this.#cache.policies.store.values()) {
          const isReplica = policy.kind === 'replica';
          const root = isReplica ? rootNameOf(policy.name) : policy;
          const disabled = isReplica ? policy.disabled : policy.spec.disabled;
          if (!root || disabled || isReplica !== this.#cache.isClusterNamespace(policy.namespace)) continue;
          if (!this.#cache.owns(root)) continue;
          const labels = {
            cluster_namespace: isReplica ? policy.namespace : '<null>',
            policy: root.name,
            policy_namespace: root.namespace,
            type: isReplica ? 'propagated' : 'root',
          };
          gauge.set(labels, COMPLIANCE_VALUES[policy.compliant ?? 'Pending']);
        }
      },
    );
  }
}
