import { isJsonArray, stringAt, type JsonObject } from '../../api/json.js';
import { redactText, typedSecretsOf } from '../../encryption/redaction/redact.js';
import { createLogger } from '../../runtime/logger.js';
import type { Member, Provider, Report, Verdict } from '../../standalone/providers/provider.js';
import { nameClash, templateError } from '../../standalone/providers/reports.js';
import { findOnMember, MISSING, waitingFor, type Waiting } from '../../standalone/syncer/dependencies.js';
import { providerOn } from '../../standalone/syncer/evaluate-template.js';
import { providerFor } from '../../standalone/syncer/options.js';
import { parseReplica, type Replica } from '../../standalone/syncer/replica.js';
import { TemplateStates, type TemplateState } from '../../standalone/syncer/template-states.js';
import type { ReplicaTemplate, UsableTemplate } from '../../standalone/syncer/templates.js';
import { manifestOf, type Preview } from '../preview/renderer.js';
import type { Delivered } from './deliver.js';
import type { MemberStore } from './member/backend.js';
import { Activity, recordingMember } from './member/recording.js';

/** Beyond one round for each template. Policies that undo each other's repairs back off well within this. */
const SPARE_ROUNDS = 20;
const SILENT = createLogger({ level: 'silent', encoder: 'json' });

export interface SettleOptions {
  readonly providers: readonly Provider[];
  /** The Secret values of the hub, which a replica may hold in clear. */
  readonly hubSecrets: readonly string[];
  /** The key of a policy that is enforced, whatever it says. */
  readonly enforced?: string;
  readonly signal: AbortSignal;
}

export interface TemplateResult {
  readonly name: string;
  /** Those of its repairs, and then its verdict. */
  readonly reports: readonly Report[];
  /** Why it has no verdict, if it has none. */
  readonly undecided?: string;
  /** The diffs that its provider recorded. */
  readonly diffs: readonly string[];
  /** It made changes and was then withdrawn, so a syncer would go on to prune. */
  readonly wouldPrune: boolean;
}

export interface PolicyResult {
  readonly templates: readonly TemplateResult[];
  readonly activity: Activity;
}

interface PlacedPolicy {
  readonly key: string;
  readonly preview: Preview;
  readonly replica: Replica;
  readonly activity: Activity;
  readonly member: Member;
}

interface Progress {
  readonly policy: PlacedPolicy;
  readonly template: ReplicaTemplate;
  readonly state: TemplateState;
  readonly repairs: Report[];
  /** How many changes the member had had when the last evaluation began. */
  evaluatedAt?: number;
  diffs: readonly string[];
  undecided?: string;
}

type Step =
  | { readonly kind: 'evaluate'; readonly provider: Provider; readonly template: UsableTemplate }
  | { readonly kind: 'waiting' | 'error'; readonly report: Report }
  | { readonly kind: 'undecided'; readonly reason: string };

function diffsIn(state: JsonObject | undefined): string[] {
  const related = state?.relatedObjects;
  return (isJsonArray(related) ? related : [])
    .map((object) => stringAt(object, 'properties', 'diff') ?? '')
    .filter((diff) => diff.includes('\n+++ '));
}

/** The hub's message may quote a Secret's value in any form, and the preview knows when. */
function shownHubError({ mask, failures }: Preview, hubError: string): string {
  return hubError.split('\n').every((line) => mask(line, false) === line) ? hubError : failures.join('; ');
}

/** Takes the syncer's steps for each template in turn, with no timers, no records on the member and no pruning. */
class Rounds {
  readonly #states = new TemplateStates();
  /** The replica that has each template id. */
  readonly #owners = new Map<string, string>();
  readonly #progress: readonly Progress[];

  constructor(
    private readonly policies: readonly PlacedPolicy[],
    private readonly delivered: Delivered,
    private readonly options: SettleOptions,
  ) {
    this.#progress = policies.flatMap((policy) =>
      policy.replica.templates.map((template) => {
        const state = this.#states.of(policy.replica.name, template.name);
        return { policy, template, state, repairs: [], diffs: [] };
      }),
    );
  }

  async run(): Promise<void> {
    const summary = (): string =>
      JSON.stringify([this.#changeCount(), this.#progress.map(({ state }) => state.report?.compliance)]);
    for (let round = 0; round < this.#progress.length + SPARE_ROUNDS; round++) {
      const before = summary();
      for (const progress of this.#progress) await this.#pass(progress);
      if (summary() === before) return;
    }
    for (const progress of this.#progress) progress.undecided ??= 'the policies keep changing the member';
  }

  resultsOf(policy: PlacedPolicy): TemplateResult[] {
    const prunes = (template: ReplicaTemplate): boolean =>
      template.errorMessage === undefined &&
      providerFor(this.options, template)?.prunes?.(template.definition) === true;
    return this.#progress
      .filter((progress) => progress.policy === policy)
      .map(({ template, state, repairs, diffs, undecided }) => ({
        name: template.name,
        reports: state.report ? [...repairs, state.report] : [],
        undecided,
        diffs,
        wouldPrune: repairs.length > 0 && state.basis === 'waiting' && prunes(template),
      }));
  }

  #changeCount(): number {
    return this.policies.reduce((sum, { activity }) => sum + activity.changes.length, 0);
  }

  async #pass(progress: Progress): Promise<void> {
    const { policy, template, state } = progress;
    this.options.signal.throwIfAborted();
    const step = await this.#stepFor(policy, template);
    progress.undecided = step.kind === 'undecided' ? step.reason : undefined;
    if (step.kind !== 'evaluate') {
      if (step.kind === 'undecided') state.settle(template, undefined, []);
      else state.settle(template, step.kind, [step.report]);
      return;
    }
    if (state.basis === 'evaluated' && progress.evaluatedAt === this.#changeCount()) return;
    progress.evaluatedAt = this.#changeCount();
    const verdict = await this.#evaluate(step.provider, policy, step.template);
    if (this.#changeCount() > progress.evaluatedAt) progress.repairs.push(...verdict.reports);
    progress.diffs = diffsIn(verdict.state);
    state.settle(template, 'evaluated', verdict.reports, verdict.inconclusive);
  }

  /** It also takes or gives up the template's name. */
  async #stepFor(policy: PlacedPolicy, template: ReplicaTemplate): Promise<Step> {
    if (template.errorMessage !== undefined)
      return { kind: 'error', report: templateError(template.errorMessage) };
    const waiting = await this.#waiting(policy, template);
    if (waiting?.cause === 'unknown')
      return {
        kind: 'undecided',
        reason: `it depends on something that has no verdict here. ${waiting.report.message}`,
      };
    if (waiting) {
      if (this.#owners.get(template.id) === policy.replica.name) this.#owners.delete(template.id);
      return { kind: waiting.cause === 'known' ? 'waiting' : 'error', report: waiting.report };
    }
    if (template.hubError)
      return { kind: 'error', report: templateError(shownHubError(policy.preview, template.hubError)) };
    const owner = this.#owners.get(template.id) ?? policy.replica.name;
    this.#owners.set(template.id, owner);
    if (owner !== policy.replica.name)
      return { kind: 'error', report: nameClash(template.kind, template.name, owner) };
    const provider = await providerOn(policy.member, this.options, template);
    return provider
      ? { kind: 'evaluate', provider, template }
      : { kind: 'undecided', reason: `only a member's own controller evaluates the kind ${template.kind}` };
  }

  async #waiting({ member }: PlacedPolicy, template: UsableTemplate): Promise<Waiting | undefined> {
    const replicas = this.policies.map(({ replica }) => replica);
    const findings = template.dependencies.map(async (dependency) => {
      const finding =
        this.#states.find(dependency, replicas) ??
        (providerFor(this.options, dependency)
          ? MISSING
          : await findOnMember(dependency, this.delivered.cluster, member));
      return [dependency, finding] as const;
    });
    return waitingFor(await Promise.all(findings), template.ignorePending);
  }

  /** It is given no earlier state, so that an evaluation interval holds nothing back. */
  async #evaluate(
    provider: Provider,
    policy: PlacedPolicy,
    { definition }: UsableTemplate,
  ): Promise<Verdict> {
    const { cluster, keys, claims } = this.delivered;
    const secrets = [
      ...typedSecretsOf(definition),
      ...(policy.preview.exposesSecrets ? this.options.hubSecrets : []),
    ];
    const verdict = await provider.evaluate({
      cluster,
      replica: policy.replica.name,
      definition,
      generation: 1,
      state: undefined,
      member: policy.member,
      keys,
      secrets,
      clusterClaims: () => Promise.resolve(claims),
      now: Date.now(),
      log: SILENT,
      signal: this.options.signal,
      isCurrent: () => Promise.resolve(true),
      remember: () => undefined,
    });
    const reports = verdict.reports.map((report) => ({
      ...report,
      message: redactText(report.message, secrets),
    }));
    return { ...verdict, reports };
  }
}

/** Evaluates all placed policies on one member until nothing changes. The result is by the root's key. */
export async function settle(
  delivered: Delivered,
  store: MemberStore,
  options: SettleOptions,
): Promise<Map<string, PolicyResult>> {
  const policies = [...delivered.policies].flatMap(([key, delivery]): PlacedPolicy[] => {
    if (delivery.kind !== 'placed') return [];
    const { preview } = delivery;
    const { spec } = preview.replica;
    const remediationAction = key === options.enforced ? 'enforce' : spec.remediationAction;
    // A provider keeps its count of repairs by definition, so each run needs definitions of its own.
    const manifest = structuredClone(
      manifestOf({ ...preview.replica, spec: { ...spec, remediationAction } }),
    );
    const activity = new Activity();
    return [
      { key, preview, replica: parseReplica(manifest), activity, member: recordingMember(store, activity) },
    ];
  });
  const rounds = new Rounds(policies, delivered, options);
  await rounds.run();
  return new Map(
    policies.map((policy) => [
      policy.key,
      { templates: rounds.resultsOf(policy), activity: policy.activity },
    ]),
  );
}
