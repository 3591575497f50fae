import { conditionsOf, type Condition } from './conditions.js';
import { indexBy } from './index-by.js';
import { stringAt, type JsonObject } from './json.js';
import { definitionsOf, type Compliance } from './policy.js';
import { isTemplateErrorMessage, type HistoryEntry, type ReplicaStatus } from './replica-status.js';
import { parseTime } from './time.js';
import { ANNOTATIONS } from './well-known.js';

/** How a policy that is placed on a cluster stands there. */
export type PlacedOutcome = 'delivery-failure' | 'violation' | 'pending' | 'awaiting' | 'compliant';

/** One of a replica's templates, with what the cluster has said of it. Its messages are not redacted. */
export interface TemplateResult {
  readonly name: string;
  readonly definition: JsonObject | undefined;
  readonly compliance: Compliance | undefined;
  readonly history: readonly HistoryEntry[];
  /** The hub could not render it, or the cluster could not apply it. */
  readonly error: { readonly on: 'hub' | 'cluster'; readonly message: string } | undefined;
}

export interface OutcomeFacts {
  /** `held` is a replica that a gate has yet to let through, and `undelivered` one that is missing or unusable. */
  readonly delivery: 'delivered' | 'held' | 'undelivered';
  readonly compliance: Compliance | undefined;
  /** As `templateProblemOf` gives it. */
  readonly templateProblem: TemplateProblem | undefined;
  readonly isClusterUnavailable: boolean;
}

export type TemplateProblem = 'violation' | 'error';

export function templateNameOf(definition: JsonObject | undefined, index: number): string {
  return stringAt(definition, 'metadata', 'name') ?? `#${index + 1}`;
}

export function hubErrorOf(definition: JsonObject | undefined): string | undefined {
  return stringAt(definition, 'metadata', 'annotations', ANNOTATIONS.templateError);
}

function errorOf(definition: JsonObject | undefined, message = ''): TemplateResult['error'] {
  const hubError = hubErrorOf(definition);
  if (hubError !== undefined) return { on: 'hub', message: hubError };
  return isTemplateErrorMessage(message) ? { on: 'cluster', message } : undefined;
}

export function templateResultsOf(replica: JsonObject, { details = [] }: ReplicaStatus): TemplateResult[] {
  const detailsOf = indexBy(details, ({ templateMeta }) => templateMeta?.name ?? []);
  return definitionsOf(replica).map((definition, index) => {
    const name = templateNameOf(definition, index);
    const { compliant: compliance, history = [] } = detailsOf(name)[0] ?? {};
    return { name, definition, compliance, history, error: errorOf(definition, history[0]?.message) };
  });
}

export function isViolated({ compliance, error }: TemplateResult): boolean {
  return compliance === 'NonCompliant' && !error;
}

/** A real violation is never hidden behind another template's error. */
export function templateProblemOf(templates: readonly TemplateResult[]): TemplateProblem | undefined {
  if (templates.some(isViolated)) return 'violation';
  return templates.some(({ error }) => error) ? 'error' : undefined;
}

function unavailabilityOf(managedCluster: JsonObject): Condition | undefined {
  return conditionsOf(managedCluster).find(
    ({ type, status }) => type === 'ManagedClusterConditionAvailable' && status !== 'True',
  );
}

/** A cluster that has never reported has no condition, and is not known to be unavailable. */
export function isUnavailable(managedCluster: JsonObject | string | undefined): boolean {
  return typeof managedCluster === 'object' && unavailabilityOf(managedCluster) !== undefined;
}

/** In milliseconds since the Unix epoch, and never before the ManagedCluster was made. */
export function unavailableSince(managedCluster: JsonObject): number | undefined {
  const since = parseTime(unavailabilityOf(managedCluster)?.lastTransitionTime);
  const made = parseTime(stringAt(managedCluster, 'metadata', 'creationTimestamp'));
  return since === undefined ? undefined : Math.max(since, made ?? since);
}

/**
 * The one classification that `explain`, `status` and the dashboard show. An unavailable cluster is never compliant,
 * and its last violation still counts.
 */
export function outcomeOf({
  delivery,
  compliance,
  templateProblem,
  isClusterUnavailable,
}: OutcomeFacts): PlacedOutcome {
  if (delivery !== 'delivered') return delivery === 'held' ? 'awaiting' : 'delivery-failure';
  if (templateProblem === 'error') return 'delivery-failure';
  if (templateProblem === 'violation' || compliance === 'NonCompliant') return 'violation';
  if (isClusterUnavailable) return 'delivery-failure';
  if (compliance === undefined) return 'awaiting';
  return compliance === 'Pending' ? 'pending' : 'compliant';
}
