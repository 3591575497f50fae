import type { Histogram } from 'prom-client';
import type { Compliance } from '../../api/policy.js';
import type { Stoppable } from '../../runtime/component.js';
import { DURATION_BUCKETS } from '../../runtime/metrics/metric-registry.js';
import type { WriteVerb } from '../member-cache/member-feed.js';
import type { Verdict } from '../providers/provider.js';
import type { SyncerOptions } from './options.js';

const RESULTS = ['compliant', 'noncompliant', 'pending', 'inconclusive', 'error'] as const;
type EvaluationResult = (typeof RESULTS)[number];

const RESULT_OF_COMPLIANCE: Readonly<Record<Compliance, EvaluationResult>> = {
  Compliant: 'compliant',
  NonCompliant: 'noncompliant',
  Pending: 'pending',
};

/** For a provider that handles whatever kind it is given. */
export const MAX_KINDS = 16;
const OTHER_KIND = 'other';

/** A verdict with no report yet counts as pending. */
export function resultOf({ reports, inconclusive }: Verdict): EvaluationResult {
  return inconclusive ? 'inconclusive' : RESULT_OF_COMPLIANCE[reports.at(-1)?.compliance ?? 'Pending'];
}

/**
 * Counts one syncer's evaluations and writes. The counts are kept here and read at each scrape, so a cluster's
 * series go when its syncer stops. The durations have no cluster label, which would multiply their buckets.
 */
export class SyncerMetrics {
  readonly #providers: SyncerOptions['providers'];
  readonly #evaluations = new Map<string, Map<EvaluationResult, number>>();
  readonly #writes: Readonly<Record<WriteVerb, { success: number; error: number }>> = {
    create: { success: 0, error: 0 },
    update: { success: 0, error: 0 },
    delete: { success: 0, error: 0 },
  };
  readonly #seconds: Histogram<'kind'>;
  readonly #collectors: readonly Stoppable[];

  constructor({
    runtime: { metrics },
    cluster,
    providers,
  }: Pick<SyncerOptions, 'runtime' | 'cluster' | 'providers'>) {
    this.#providers = providers;
    this.#seconds = metrics.histogram(
      'policy_propagator_evaluation_duration_seconds',
      'Time taken to evaluate one template on a member.',
      ['kind'],
      [...DURATION_BUCKETS, 30, 60],
    );
    this.#collectors = [
      metrics.total(
        'policy_propagator_evaluations_total',
        'Evaluations of templates on a member, by kind and result.',
        ['cluster', 'kind', 'result'],
        (counter) => {
          // Every result starts at zero, or a rate would miss its first occurrence.
          for (const [kind, counts] of this.#evaluations)
            for (const result of RESULTS) counter.inc({ cluster, kind, result }, counts.get(result) ?? 0);
        },
      ),
      metrics.total(
        'policy_propagator_enforcement_writes_total',
        'Writes to a member that enforce or prune, by verb and result.',
        ['cluster', 'result', 'verb'],
        (counter) => {
          for (const [verb, counts] of Object.entries(this.#writes))
            for (const [result, count] of Object.entries(counts))
              counter.inc({ cluster, result, verb }, count);
        },
      ),
    ];
  }

  countEvaluation(
    template: { readonly apiVersion: string; readonly kind: string },
    result: EvaluationResult,
    tookMs: number,
  ): void {
    const kind = this.#labelOf(template.apiVersion, template.kind);
    const counts = this.#evaluations.get(kind) ?? new Map<EvaluationResult, number>();
    this.#evaluations.set(kind, counts.set(result, (counts.get(result) ?? 0) + 1));
    this.#seconds.observe({ kind }, tookMs / 1000);
  }

  countWrite(verb: WriteVerb, succeeded: boolean): void {
    this.#writes[verb][succeeded ? 'success' : 'error']++;
  }

  stop(): void {
    for (const collector of this.#collectors) collector.stop();
  }

  /** A tenant can write any text as a kind, so only one that a provider handles becomes a label. */
  #labelOf(apiVersion: string, kind: string): string {
    const hasRoom = this.#evaluations.has(kind) || this.#evaluations.size < MAX_KINDS;
    return hasRoom && this.#providers.some((provider) => provider.handles(apiVersion, kind))
      ? kind
      : OTHER_KIND;
  }
}
