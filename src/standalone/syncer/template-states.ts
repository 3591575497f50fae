import { overallCompliance, type Dependency } from '../../api/policy.js';
import { POLICIES } from '../../api/resources.js';
import { TokenBucket } from '../../runtime/token-bucket.js';
import type { OwnedObject, Report } from '../providers/provider.js';
import { isTemplateError } from '../providers/reports.js';
import { MISSING, type DependencyState } from './dependencies.js';
import type { EvaluatedPlan } from './plans/decide.js';
import type { Replica } from './replica.js';
import { templateIdOf, type ReplicaTemplate } from './templates.js';

/** A template whose inputs keep changing is evaluated once a second, and no faster. */
const PACE = { burst: 6, everyMs: 1000 };

/** What this process knows of one template. */
export class TemplateState {
  readonly allowance = new TokenBucket(PACE.burst, PACE.everyMs);
  /** The version that `report` is about. */
  template: ReplicaTemplate | undefined;
  basis: 'evaluated' | 'waiting' | 'error' | undefined;
  /** `report` is about an error, which is no reason to prune what depends on it. */
  inconclusive = false;
  report: Report | undefined;
  /** The last that its provider gave, which may be of an earlier generation. */
  plan: EvaluatedPlan | undefined;
  /** Those before `report` that the hub has yet to get. */
  earlier: readonly Report[] = [];
  /** Monotonic. */
  dueAt = 0;
  /** Monotonic. After a costly evaluation, the next waits until then even if it is due. */
  restsUntil = 0;
  isEvaluating = false;
  readsClaims = false;
  /** Why the last attempt gave no verdict. */
  failure: string | undefined;
  /** Monotonic. Since when the hub has been seen to show a Compliant that no current verdict supports. */
  unconfirmedSince: number | undefined;
  /** By uid, what its next evaluation may take over. */
  readonly handedOver = new Map<string, OwnedObject>();

  /** Monotonic. When it is next evaluated, unless it is edited. */
  get nextAt(): number {
    return Math.max(this.dueAt, this.restsUntil);
  }

  /** Whether this version was found Compliant, and nothing has happened since to call for another look. */
  isCompliantAt(now: number, template: ReplicaTemplate): boolean {
    const isCurrent = this.template === template && !this.isEvaluating && now < this.dueAt;
    return isCurrent && this.report?.compliance === 'Compliant';
  }

  settle(
    template: ReplicaTemplate,
    basis: TemplateState['basis'],
    reports: readonly Report[],
    inconclusive = false,
  ): void {
    this.template = template;
    this.basis = basis;
    this.inconclusive = inconclusive || basis === 'error' || reports.slice(-1).some(isTemplateError);
    this.earlier = [...this.earlier, ...reports.slice(0, -1)].slice(-PACE.burst);
    this.report = reports.at(-1);
    this.failure = undefined;
    this.restsUntil = 0;
    if (this.report?.compliance === 'Compliant') this.unconfirmedSince = undefined;
  }
}

export function readerOf(replica: string, template = ''): string {
  return `${replica}/${template}`;
}

/** The state of every template on one cluster. */
export class TemplateStates {
  readonly #byReplica = new Map<string, Map<string, TemplateState>>();

  get size(): number {
    return this.#byReplica.size;
  }

  peek(replica: string, template: string): TemplateState | undefined {
    return this.#byReplica.get(replica)?.get(template);
  }

  of(replica: string, template: string): TemplateState {
    const templateStates = this.#byReplica.get(replica) ?? new Map<string, TemplateState>();
    const templateState = templateStates.get(template) ?? new TemplateState();
    this.#byReplica.set(replica, templateStates.set(template, templateState));
    return templateState;
  }

  /** Forgets the replica's other templates, and returns their names. */
  keepOnly(replica: string, templates: readonly ReplicaTemplate[]): string[] {
    const templateStates = this.#byReplica.get(replica) ?? new Map<string, TemplateState>();
    const names = new Set(templates.map(({ name }) => name));
    const gone = [...templateStates.keys()].filter((name) => !names.has(name));
    for (const name of gone) templateStates.delete(name);
    if (templateStates.size === 0) this.#byReplica.delete(replica);
    return gone;
  }

  /** Whether the replica has a template with this id that a dependency holds back. */
  isWaiting(replica: string, id: string): boolean {
    return [...(this.#byReplica.get(replica)?.values() ?? [])].some(
      ({ template, basis }) =>
        basis === 'waiting' && template?.errorMessage === undefined && template?.id === id,
    );
  }

  /** Whether each of its templates has a report on its present version. */
  hasReportsOn(replica: Replica): boolean {
    return replica.templates.every((template) => this.#current(replica, template) !== undefined);
  }

  /** Without a replica, in all of them. */
  makeDue(applies: (templateState: TemplateState) => boolean, replica?: string): void {
    for (const name of replica === undefined ? this.#byReplica.keys() : [replica])
      for (const templateState of this.#byReplica.get(name)?.values() ?? [])
        if (applies(templateState)) templateState.dueAt = 0;
  }

  /**
   * For a dependency on a Policy, or on a template of one. `undefined` if it is on neither. `replicas` must include
   * all that have its name, or a template of that name.
   */
  find(
    { apiVersion = '', kind = '', name }: Dependency,
    replicas: readonly Replica[],
  ): DependencyState | undefined {
    const id = templateIdOf(apiVersion, kind, name);
    if (id === templateIdOf(POLICIES.apiVersion, POLICIES.kind, name)) {
      const replica = replicas.find((candidate) => candidate.name === name);
      return replica ? this.#findPolicy(replica) : MISSING;
    }
    const templateStates = replicas.flatMap((replica) =>
      replica.templates
        .filter(
          (template) => template.name === name && (template.errorMessage !== undefined || template.id === id),
        )
        .map((template) => this.#current(replica, template)),
    );
    if (templateStates.length === 0) return undefined;
    const evaluated = templateStates.find((templateState) => templateState?.basis === 'evaluated');
    if (evaluated)
      return { kind: evaluated.inconclusive ? 'error' : 'known', compliance: evaluated.report?.compliance };
    if (templateStates.includes(undefined)) return { kind: 'unknown' };
    return templateStates.some((templateState) => templateState?.basis === 'error')
      ? { kind: 'error', compliance: undefined }
      : MISSING;
  }

  #findPolicy(replica: Replica): DependencyState {
    const templateStates = replica.templates.map((template) => this.#current(replica, template));
    if (templateStates.includes(undefined)) return { kind: 'unknown' };
    return {
      kind: templateStates.some((templateState) => templateState?.inconclusive) ? 'error' : 'known',
      compliance: overallCompliance(templateStates.map((templateState) => templateState?.report?.compliance)),
    };
  }

  #current(replica: Replica, template: ReplicaTemplate): TemplateState | undefined {
    const templateState = this.peek(replica.name, template.name);
    return templateState?.template === template && templateState.report ? templateState : undefined;
  }
}
