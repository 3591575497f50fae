import { jsonEqual, stringAt, type Json, type JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { contentOf, type Content } from './content.js';
import { mayChangeShard } from './gates.js';
import type { Model, ModelPolicy } from './model.js';
import { replicaKey } from './observe.js';
import { placementSteps, type PlacementSteps } from './placement-steps.js';
import type { Version, Versions } from './recorder.js';
import type { Timeline } from './timeline.js';

/** All that is known of how a seed went. */
export interface Recording extends Versions {
  readonly timeline: Timeline;
  /** As in the ledger. */
  readonly byHand: ReadonlyMap<string, number>;
  readonly isSharded: boolean;
}

/** One version of a replica, whoever wrote it. */
export interface ReplicaVersion extends Version {
  readonly cluster: string;
  readonly root: string;
  readonly content: Content;
}

/** A change that the operator made to what a cluster holds. Its steps are the earliest that can have caused it. */
export interface Write extends ReplicaVersion {
  /** A repair restores what the operator had written before someone edited or deleted the replica. */
  readonly kind: 'create' | 'update' | 'repair' | 'delete';
  /** The operator had seen this step when it decided on the write. */
  readonly since: number;
  /** The step since which the policy and its source have been as the content shows them. */
  readonly sharedSince: number;
  /** The same, with the cluster's overrides and its random value as well. */
  readonly contentSince: number;
  /** The cluster may have been out of the placement at some time. */
  readonly mayHaveLeft: boolean;
  /** The operator's previous write, if the replica has existed ever since. */
  readonly earlier: Write | undefined;
  /** The differences from the previous write that no changed input accounts for. */
  readonly unexplained: readonly string[];
}

export function replicaVersions({ replicas, keys }: Versions): ReplicaVersion[] {
  return replicas.map((version) => {
    const [cluster = '', root = ''] = replicaKey(versionOf(version.object)).split('/');
    const own = keys.filter(({ object }) => versionOf(object).namespace === cluster);
    const texts = new Set(own.map(({ object }) => stringAt(object, 'data', 'key') ?? ''));
    return { ...version, cluster, root, content: contentOf(version.object, [...texts]) };
  });
}

/** In the order in which the hub stored them. */
export function writesIn(recording: Recording, versions: readonly ReplicaVersion[]): Write[] {
  const tracers = new Map<string, ReplicaTracer>();
  return versions.flatMap((version) => {
    const { root, cluster } = version;
    const tracer = tracers.get(`${cluster}/${root}`) ?? new ReplicaTracer(recording, root, cluster);
    tracers.set(`${cluster}/${root}`, tracer);
    return tracer.follow(version) ?? [];
  });
}

const sameButRandom = (left: Content, right: Content | undefined): boolean =>
  left.spec === right?.spec && left.metadata === right.metadata;

const inputsShownBy = ({ revision, value, patches, action }: Content): JsonObject => ({
  revision,
  value,
  patches,
  action,
});

/**
 * Matches each version of one replica with the steps that caused it. Each of the operator's caches lags by any amount,
 * but never goes back, so one step can account for only one change.
 */
class ReplicaTracer {
  readonly #placement: PlacementSteps;
  readonly #timeline: Timeline;
  readonly #overrides: readonly string[];
  /** For each input whose value shows in the replica, the earliest step that the operator can be at. */
  readonly #reached = new Map<string, number>();
  /** How many steps of each list in `#placement` have accounted for a change. */
  readonly #used = new Map<readonly number[], number>();
  #stored: Content | undefined;
  #last: Write | undefined;
  #isEnforced: boolean | undefined;
  /** What was done by hand since the operator's last write, and the step at which that began. */
  #byHand: { readonly step: number; readonly lostSpec: boolean } | undefined;
  /** These two belong to the version that is being followed. */
  #step = 0;
  #unexplained: string[] = [];

  constructor(
    readonly recording: Recording,
    readonly root: string,
    readonly cluster: string,
  ) {
    this.#timeline = recording.timeline;
    this.#overrides = [...new Set(this.#timeline.models().flatMap(({ overrides }) => [...overrides.keys()]))];
    this.#placement = placementSteps(recording.timeline, root, cluster);
  }

  follow(version: ReplicaVersion): Write | undefined {
    const { object, content, isDeleted, step } = version;
    const [stored, { uid, resourceVersion }] = [this.#stored, versionOf(object)];
    this.#stored = isDeleted ? undefined : content;
    if (!isDeleted && sameButRandom(content, stored) && content.random === stored?.random) return undefined;
    const handStep = this.recording.byHand.get(isDeleted ? uid : resourceVersion);
    if (handStep !== undefined) {
      const lostSpec = isDeleted || content.spec !== stored?.spec || !!this.#byHand?.lostSpec;
      this.#byHand = { step: this.#byHand?.step ?? handStep, lostSpec };
      return undefined;
    }

    [this.#step, this.#unexplained] = [step, []];
    const traced = isDeleted ? this.#traceDelete() : this.#traceContent(content, stored !== undefined);
    this.#last = {
      ...version,
      ...traced,
      since: Math.max(traced.since, this.#last?.since ?? 0),
      mayHaveLeft: this.#placement.placed.off.some((off) => off <= step),
      earlier: stored && this.#last,
      unexplained: this.#unexplained,
    };
    this.#byHand = undefined;
    return this.#last;
  }

  get #mayHaveChangedShard(): boolean {
    return this.recording.isSharded && mayChangeShard(this.#timeline, this.root, this.#step);
  }

  #traceDelete() {
    const since = this.#use(this.#placement.placed.off, 'nothing had withdrawn it');
    return { kind: 'delete', since, sharedSince: since, contentSince: since } as const;
  }

  #traceContent(content: Content, exists: boolean) {
    const { root, cluster } = this;
    const last = this.#last?.isDeleted ? undefined : this.#last;
    const editedAt = this.#reach('the revision', content.revision, (one) => one.policies.get(root)?.revision);
    const policy = this.#timeline.model(editedAt).policies.get(root);
    const sharedSince = Math.max(editedAt, policy ? this.#reachSource(policy, content) : 0);
    // A definition that has a template error is not patched.
    const causes = (content.hasError ? [] : this.#overrides).map((name) =>
      this.#reach(`the patch ${name}`, content.patches[name], (one) => one.patches(root, cluster)[name]),
    );
    if (policy?.action === 'inform') causes.push(this.#traceEnforcement(content.action === 'enforce'));

    const showsSameInputs = last && jsonEqual(inputsShownBy(content), inputsShownBy(last.content));
    if (showsSameInputs && !sameButRandom(content, last.content)) {
      const part = content.spec === last.content.spec ? 'metadata' : 'spec';
      this.#unexplained.push(`its ${part} went from ${last.content[part]} to ${content[part]}`);
    } else if (showsSameInputs && policy && content.random !== last.content.random)
      causes.push(this.#traceNewDraw(policy, last));

    const contentSince = Math.max(sharedSince, ...causes);
    if (showsSameInputs && this.#byHand) {
      const since = Math.max(contentSince, this.#byHand.step);
      return { kind: 'repair', since, sharedSince, contentSince } as const;
    }
    const isPlaced = last ?? (!this.#last && this.#timeline.model(0).targets(root).includes(cluster));
    const placedAt = isPlaced ? 0 : this.#use(this.#placement.placed.on, 'nothing had placed it');
    const since = Math.max(contentSince, placedAt);
    return { kind: exists ? 'update' : 'create', since, sharedSince, contentSince } as const;
  }

  #reachSource({ reads }: ModelPolicy, { value }: Content): number {
    if (reads === 'nothing') return 0;
    return this.#reach(`the ${reads} value`, value, ({ sources }) => {
      const given = sources.get(reads);
      return given && reads === 'secret' ? btoa(given) : given;
    });
  }

  #traceEnforcement(isEnforced: boolean): number {
    const { on, off } = this.#placement.enforced;
    const was = this.#isEnforced;
    this.#isEnforced = isEnforced;
    if (was === undefined || was === isEnforced) return 0;
    return this.#use(isEnforced ? on : off, 'no binding had changed its action');
  }

  /** The earliest step that allows another random value, where all else in the replica is as it was. */
  #traceNewDraw({ reads }: ModelPolicy, last: Write): number {
    const { root, cluster } = this;
    const edits = (input: string, valueIn: (model: Model) => unknown): number[] =>
      this.#timeline
        .changes((before, after) => JSON.stringify(valueIn(before)) !== JSON.stringify(valueIn(after)))
        .filter((step) => this.#mayHaveChangedShard || step > (this.#reached.get(input) ?? 0));
    const { placed, enforced } = this.#placement;
    const causes = [
      ...edits('the revision', ({ policies }) => ({ ...policies.get(root), requires: undefined })),
      ...(reads === 'nothing' ? [] : edits(`the ${reads} value`, ({ sources }) => sources.get(reads))),
      ...this.#overrides.flatMap((name) =>
        edits(`the patch ${name}`, (model) => new Map(model.overridesOf(root, cluster)).get(name)),
      ),
      ...[placed.off, enforced.on, enforced.off].flatMap((steps) => this.#unused(steps)),
    ].filter((step) => step <= this.#step);
    if (this.#mayHaveLostValue(last)) return 0;
    if (causes.length > 0) return Math.min(...causes);
    this.#unexplained.push('its random value was drawn again');
    return 0;
  }

  /** An operator that did not write the value can learn it only from the replica, and with the key. */
  #mayHaveLostValue(last: Write): boolean {
    const count = (kind: 'key rotation' | 'key deletion'): number =>
      this.#timeline.acts(kind, 0, this.#step).filter(({ cluster }) => cluster === this.cluster).length;
    // A key Secret holds two keys, so a second rotation loses the first as a deletion does.
    const isUnreadable = !!this.#byHand?.lostSpec || count('key deletion') > 0 || count('key rotation') > 1;
    const hasRestarted = this.#timeline.acts('restart', last.since, this.#step).length > 0;
    return isUnreadable && (hasRestarted || this.#mayHaveChangedShard);
  }

  /** The first step at which the input had this value, and that the operator has not left behind. */
  #reach(input: string, found: Json | undefined, valueIn: (model: Model) => Json | undefined): number {
    const from = this.#mayHaveChangedShard ? 0 : (this.#reached.get(input) ?? 0);
    const [step] = this.#timeline.where(from, this.#step, (model) => valueIn(model) === found);
    if (step === undefined)
      this.#unexplained.push(`${input} is ${String(found)}, which no step from #${from} gave`);
    else this.#reached.set(input, step);
    return step ?? from;
  }

  /** Each of two shards can act on a step once. */
  #unused(steps: readonly number[]): number[] {
    const usable = this.#mayHaveChangedShard ? steps.flatMap((step) => [step, step]) : steps;
    return usable.slice(this.#used.get(steps) ?? 0).filter((step) => step <= this.#step);
  }

  /** After its nth change of one kind, the operator has seen n of these steps, and so the nth or a later one. */
  #use(steps: readonly number[], complaint: string): number {
    const [step] = this.#unused(steps);
    if (step === undefined) this.#unexplained.push(complaint);
    else this.#used.set(steps, (this.#used.get(steps) ?? 0) + 1);
    return step ?? 0;
  }
}
