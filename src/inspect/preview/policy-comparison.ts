import { isDeepStrictEqual } from 'node:util';
import { withEnforcement } from '../../api/enforcement.js';
import { messageOf } from '../../api/errors.js';
import { encodeJson } from '../../api/json-codec.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf } from '../../api/object.js';
import { parsePolicy, type Policy } from '../../api/policy.js';
import { POLICIES, SERVICE_ACCOUNTS } from '../../api/resources.js';
import type { Rollout } from '../../api/rollout.js';
import { ANNOTATIONS, LABELS } from '../../api/well-known.js';
import { IV_BYTES } from '../../encryption/cipher.js';
import { cachePolicy, carriedIdsOf, sameDigests } from '../../hub/cached-policy.js';
import { idsToKeep, withHistoryIds } from '../../hub/history-ids.js';
import type { ResolvedTargets, ClusterTarget } from '../../placement/targets.js';
import { digestsOf, templateErrorsOf } from '../../replicated-policy/content.js';
import { holdReasons } from '../../replicated-policy/decide/hold.js';
import type { Staging } from '../../rollout/staging.js';
import type { TemplateOptions } from '../../templates/environment.js';
import { placementOf, setMembersOf, type HubView } from '../source/hub-view.js';
import { objectNamed } from '../source/indexes.js';
import { addition, compare, mayExposeSecrets } from './compare.js';
import type { DiffAction, DiffFinding } from './groups.js';
import { PreviewRenderer, type Preview } from './renderer.js';
import { stagingIn } from './rollouts.js';
import type { WindowHolds } from './window-holds.js';

export interface DiffRequest {
  /** With the files. */
  readonly view: HubView;
  /** Without the files. Absent if there are none. */
  readonly base: HubView | undefined;
  readonly templates: TemplateOptions;
  /** With the files. Absent where the caller may not list them. */
  readonly rollouts?: readonly Rollout[];
  readonly windows?: WindowHolds;
  /** By key, the roots whose gate the files take away. */
  readonly liftedGates?: ReadonlySet<string>;
  /** Shows the old lines that no render accounts for, but not of a policy that may put a Secret in clear. */
  readonly showStale?: boolean;
  /**
   * Takes the place of the hub's replicas where two trees are compared. It gives those of the base's roots that are
   * asked for by their replicas' name, encrypted with the stand-in key.
   */
  readonly baseReplicas?: (
    isAsked: (name: string) => boolean,
  ) => AsyncIterable<{ readonly items: readonly JsonObject[] }>;
}

function maskedNote(isRolledBack: boolean): string {
  const cause = isRolledBack ? 'the policy is rolled back' : 'the replica is behind its root';
  return `${cause}, so old lines that may have come from a Secret are masked: --show-stale shows them`;
}

function doubtsOf({ variant, keyRefused }: Preview): string[] {
  return [
    ...(variant ? ['its templates use the clock or randomness'] : []),
    ...(keyRefused ? ["you may not read the cluster's key, so encrypted values were not compared"] : []),
  ];
}

/** One root, compared with its replicas. With files, only what they have a part in is reported. */
export class PolicyComparison {
  readonly targets: ReadonlyMap<string, ClusterTarget>;
  readonly staging: Staging | undefined;
  readonly #policy: string;
  readonly #overrides: ResolvedTargets['overrides'];
  readonly #isDisabled: boolean;
  readonly #view: HubView;
  readonly #renderer: PreviewRenderer;
  readonly #earlier:
    { readonly renderer: PreviewRenderer; readonly targets: ReadonlyMap<string, ClusterTarget> } | undefined;
  readonly #isWhollyConcerned: boolean;
  readonly #mayReadFiles: boolean;
  readonly #suspect: boolean;
  readonly #showStale: boolean;
  readonly #isWindowChanged: (cluster: string) => boolean;

  constructor(
    root: Policy,
    {
      view,
      base,
      templates,
      rollouts = [],
      windows,
      liftedGates,
      showStale = false,
      baseReplicas,
    }: DiffRequest,
  ) {
    const options = { templates, realKeys: !baseReplicas };
    const old = base && objectNamed(base.roots, root);
    this.#policy = keyOf(root);
    this.#view = view;
    this.staging = stagingIn(view, rollouts, root);
    ({ targets: this.targets, overrides: this.#overrides } = placementOf(view, root));
    this.#isDisabled = root.spec.disabled;
    this.#showStale = showStale;
    this.#isWindowChanged = (cluster) => windows?.concerns(cluster, root) === true;
    this.#renderer = new PreviewRenderer(view, root, options);
    this.#earlier = base &&
      old && { renderer: new PreviewRenderer(base, old, options), targets: placementOf(base, old).targets };
    const { account, compiled } = this.#renderer.compiledPolicy;
    this.#isWhollyConcerned =
      !base ||
      view.files.has(POLICIES, root) ||
      liftedGates?.has(this.#policy) === true ||
      (account !== undefined && view.files.has(SERVICE_ACCOUNTS, account)) ||
      !isDeepStrictEqual(setMembersOf(view, root), setMembersOf(base, root));
    this.#mayReadFiles =
      compiled.some(Boolean) &&
      view.files.reach(account ? undefined : root.namespace, encodeJson(root.spec).includes('lookup'));
    this.#suspect = [root, old].some((one) => one && mayExposeSecrets(one, templates.legacySecretDetection));
  }

  /** False where the files cannot have a part in any of its replicas. */
  get isConcerned(): boolean {
    return (
      this.#isWhollyConcerned ||
      this.#mayReadFiles ||
      !isDeepStrictEqual(this.targets, this.#earlier?.targets) ||
      [...this.targets.keys()].some(this.#isWindowChanged)
    );
  }

  /** Whether the files edit the policy, or change how it is placed on this cluster or what a window does to it there. */
  concerns(cluster: string): boolean {
    return (
      this.#isWhollyConcerned ||
      !isDeepStrictEqual(this.targets.get(cluster), this.#earlier?.targets.get(cluster)) ||
      this.#isWindowChanged(cluster)
    );
  }

  /** Whether the files change what the cluster should get, whatever it has now. */
  async isEditedFor(cluster: string): Promise<boolean> {
    if (!this.#earlier) return true;
    const iv = Buffer.alloc(IV_BYTES).toString('base64');
    const [earlier, preview] = await Promise.all([
      this.#earlier.renderer.render({ ...this.#earlier.targets.get(cluster), cluster, iv }),
      this.#renderer.render({ ...this.targets.get(cluster), cluster, iv }),
    ]);
    if (earlier.kind === 'none' || preview.kind === 'none') return true;
    if (isDeepStrictEqual(digestsOf(earlier.replica), digestsOf(preview.replica))) return false;
    return compare({ old: earlier.replica, preview, earlier, showsStale: false }) !== undefined;
  }

  /** Why a cluster that is no target lacks the policy, where the cause is not its placement. */
  whyWithdrawn(cluster: string): string[] {
    if (this.#isDisabled) return ['the policy is disabled'];
    return (this.#overrides?.get(cluster) ?? []).map(({ name }) => `the override ${name} exempts it`);
  }

  /** What the operator would do about a cluster that the policy is placed on. */
  async check(cluster: string, replica: JsonObject | undefined): Promise<DiffFinding | undefined> {
    const found = (
      action: DiffAction,
      notes: readonly string[],
      diff: readonly string[] = [],
    ): DiffFinding => ({
      policy: this.#policy,
      action,
      notes,
      diff,
    });
    const isConcerned = this.concerns(cluster);
    if (!isConcerned && !this.#mayReadFiles) return undefined;
    let old: Policy | undefined;
    try {
      old = replica && withEnforcement(parsePolicy(replica));
    } catch (error) {
      return found('unknown', [`the replica cannot be read: ${messageOf(error)}`]);
    }
    const isCluster = this.#view.clusters.has(cluster);
    if (old && old.labels?.[LABELS.rootPolicy] === undefined && !isCluster)
      return found('unknown', [`the root policy ${keyOf(old)} has the replica's name`]);

    const iv = old?.annotations?.[ANNOTATIONS.encryptionIv];
    const draft = await this.#renderer.draft({ ...this.targets.get(cluster), cluster, iv });
    if (draft.kind === 'none') return found('unknown', [draft.reason]);
    if (!isConcerned && !draft.readFiles) return undefined;
    const preview = await draft.finish();
    const existing = replica && cachePolicy(replica);
    const failures = preview.failures.map((failure) => `a template fails: ${failure}`);
    if (!old || !existing) {
      const enforces = preview.replica.spec.remediationAction?.toLowerCase() === 'enforce';
      const notes = [
        ...(enforces ? ['it is enforced'] : []),
        ...(isCluster ? [] : ['no ManagedCluster has this name, so its namespace may be missing']),
        ...failures,
      ];
      return found('gain', notes, addition(preview));
    }

    const wanted = withHistoryIds(preview.replica, idsToKeep(preview.replica, carriedIdsOf(existing)));
    const isSame =
      existing.kind === 'replica' && existing.windowNote?.suspended
        ? isDeepStrictEqual(digestsOf(wanted), digestsOf(old))
        : sameDigests(digestsOf(wanted), existing);
    if (!preview.variant && isSame) return undefined;

    const breaksTemplate = failures.length > 0 && !templateErrorsOf(old).some(Boolean);
    const [reason] = holdReasons({
      rollout: this.staging?.rollout,
      change: { kind: 'write', breaksTemplate },
    });
    if (reason?.kind === 'TemplateError') return found('keep', failures);

    const suspect = this.#suspect || preview.exposesSecrets;
    const earlier = await this.#earlier?.renderer.render({
      ...this.#earlier.targets.get(cluster),
      cluster,
      iv,
    });
    const difference = compare({
      old,
      preview,
      earlier: earlier?.kind === 'preview' ? earlier : undefined,
      showsStale: this.#showStale && !suspect,
    });
    if (!difference) return found('may change', doubtsOf(preview));
    const { lines, hidesStale } = difference;
    const isRolledBack =
      this.staging?.rollout.status.rollback !== undefined ||
      (existing.kind === 'replica' && existing.receipt?.restored === true);
    const notes = [
      ...(lines.length === 0 ? ['only masked values change'] : []),
      ...(hidesStale && !suspect ? [maskedNote(isRolledBack)] : []),
      ...failures,
    ];
    return found('change', notes, lines);
  }
}
