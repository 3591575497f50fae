import { isJsonArray, stringAt, valueAt } from '../api/json.js';
import { matchesLabels } from '../api/label-selector.js';
import { oncePer } from '../api/memo.js';
import { compareText, keyOf, unlessEmpty, type ObjectName, type StringMap } from '../api/object.js';
import { replicaKeyOf, replicaNameOf } from '../api/policy.js';
import type { RolloutStatus } from '../api/rollout-status.js';
import type { Rollout } from '../api/rollout.js';
import { STOCK_TAINTS } from '../api/well-known.js';
import type { CachedObject } from '../hub/cached-object.js';
import { digestOf, sameDigests } from '../hub/cached-policy.js';
import type { IsConfirmed } from '../hub/confirmation.js';
import type { HubCache } from '../hub/hub-cache.js';
import type { JudgedReceipt } from '../hub/rollout-receipt.js';
import { clusterLabels } from '../placement/overrides/apply-to-targets.js';
import type { Plans } from '../placement/plan.js';
import { sameTarget } from '../placement/targets.js';
import type { WindowTracker } from '../placement/windows/tracker.js';
import type { PendingChange, RestoreOrder } from '../replicated-policy/gate-contract.js';
import { MultiMap } from '../runtime/multi-map.js';
import type { ClusterFacts, ReplicaFacts } from './cluster-progress.js';
import type { Contents } from './revision.js';
import { isLeaving } from './rollback/leaving.js';
import { issuerOf, type RolloutState } from './state.js';
import { groupsByCluster, waveOf } from './wave-membership.js';

/** A report may quote a secret in part or transformed, which no redaction would find. */
const WITHHELD = 'The replica holds Secret data, so its report is shown only in its own status.';
/** Only a render tells whether a replica holds secrets. Restored content is not rendered, so it may hold any. */
const RESTORED = "The restored content does not comply. The report is in the replica's own status.";

export interface Sources {
  readonly cache: HubCache;
  readonly plans: Plans;
  readonly state: RolloutState;
  readonly windows: WindowTracker;
  readonly isConfirmed: IsConfirmed;
}

/**
 * The pending change for every target of these roots, or `undefined` while any is being rendered. Deciding on some would take
 * a canary that has yet to be rendered for one that the change does not touch.
 */
export function currentChanges(
  { plans, state }: Sources,
  roots: readonly ObjectName[],
): PendingChange[] | undefined {
  const changes: PendingChange[] = [];
  for (const root of roots) {
    const plan = plans.replanIfStale(keyOf(root));
    for (const [cluster, target] of plan?.placement.targets ?? []) {
      const change = state.changeOf(replicaKeyOf(root, cluster));
      if (!change || change.content !== plan?.content || !sameTarget(change.target, target)) return undefined;
      changes.push(change);
    }
  }
  return changes;
}

/** Whether what has been rendered so far already shows a change. */
export function anyChangeDiffers(
  { state }: Sources,
  roots: readonly ObjectName[],
  known: Contents | undefined,
): boolean {
  return roots.some(({ name }) =>
    [...(known?.get(name) ?? [])].some(([key, digest]) => (state.changeOf(key)?.digest ?? digest) !== digest),
  );
}

export function observedPolicies(
  { cache }: Sources,
  roots: readonly ObjectName[],
): RolloutStatus['observedPolicies'] {
  return unlessEmpty(
    roots.flatMap((root) => {
      const generation = cache.root(keyOf(root))?.generation;
      return generation === undefined ? [] : [{ name: root.name, generation }];
    }),
  );
}

/** It covers the patches for clusters that are not placed now. A patch may hold a secret, so only versions count. */
export function observedOverrides({ cache }: Sources, roots: readonly ObjectName[]): string {
  const versions = roots
    .flatMap((root) => cache.overrides.store.by('root', keyOf(root)))
    .flatMap(({ uid, generation, patching }) => (patching ? [`${uid} ${generation}`] : []));
  return digestOf(versions.sort()).slice(0, 16);
}

/** A replica that cannot be built for now is taken to be as it was. */
export function contentsOf(changes: readonly PendingChange[], earlier: Contents | undefined): Contents {
  const contents = new Map<string, Map<string, string>>();
  for (const { key, content, digest: built } of changes) {
    const { name } = content.root;
    const digest = built ?? earlier?.get(name)?.get(key);
    if (digest) contents.set(name, (contents.get(name) ?? new Map<string, string>()).set(key, digest));
  }
  return contents;
}

/** A pass looks at every cluster, and parsing them all again would be much of its cost. */
const parsedLabels = oncePer(({ object }: CachedObject) => clusterLabels(object));

export function labelsOf(cache: HubCache, name: string): StringMap | undefined {
  const cluster = cache.clusters.store.get(name);
  return cluster && parsedLabels(cluster);
}

export function receiptOn({ cache }: Sources, key: string): JudgedReceipt | undefined {
  const replica = cache.policies.store.get(key);
  return replica?.kind === 'replica' ? replica.receipt : undefined;
}

/** Of any rollout, since one that was recreated has lost its own count. */
export function highestReceivedRevision(sources: Sources, changes: readonly PendingChange[]): number {
  return changes.reduce((highest, { key }) => Math.max(highest, receiptOn(sources, key)?.revision ?? 0), 0);
}

type ReceiptReader = (change: PendingChange) => JudgedReceipt | undefined;

/** Gives only the receipts that count: this rollout's from a revision that has not completed or is undone, or a predecessor's. */
function receiptReader(
  sources: Sources,
  { uid, status }: Rollout,
  changes: readonly PendingChange[],
): ReceiptReader {
  // A rollout that takes over from another goes on from the verdicts on what that one has delivered.
  const waiting = status.completedRevision === 0 ? changes.filter(({ state }) => state === 'waiting') : [];
  const takenOver = new Set(waiting.map(({ content }) => content));
  const lastGood = status.rollback?.toRevision ?? status.completedRevision;
  return ({ key, state, content, holdsSecrets }) => {
    const found = receiptOn(sources, key);
    const receipt =
      found && (holdsSecrets === true || found.restored)
        ? { ...found, message: found.restored ? RESTORED : WITHHELD }
        : found;
    if (receipt?.rollout === uid) return receipt.revision > lastGood ? receipt : undefined;
    return receipt && takenOver.has(content) && state === 'delivered'
      ? { ...receipt, revision: 0 }
      : undefined;
  };
}

/** A replica that has drifted may have lost its receipt, and must not pass for one that the revision leaves alone. */
function stateOf({ cache }: Sources, { key, state, stored }: PendingChange): PendingChange['state'] {
  return stored && !sameDigests(stored, cache.policies.store.get(key)) ? 'waiting' : state;
}

function groupsOf(
  { cache, plans }: Sources,
  { namespace }: Rollout,
  changes: readonly PendingChange[],
): ReadonlyMap<string, ReadonlySet<string>> {
  const placements = [...new Set(changes.map(({ content }) => content))].flatMap(
    ({ root }) =>
      plans.planOf(keyOf(root))?.placement.entries.flatMap(({ placement }) => placement ?? []) ?? [],
  );
  const pages = [...new Set(placements)].flatMap((name) =>
    cache.decisions.store.by('placement', keyOf({ namespace, name })),
  );
  return groupsByCluster(pages, placements);
}

export function clusterFacts(
  sources: Sources,
  rollout: Rollout,
  changes: readonly PendingChange[],
): ClusterFacts[] {
  const { paused, nonBlockingClusterSelector: exempt } = rollout.spec;
  const [issuer, receiptOf] = [issuerOf(rollout), receiptReader(sources, rollout, changes)];
  const replicaFacts = (change: PendingChange, wave: string): ReplicaFacts => {
    const { key, cluster, content, digest, error, shut } = change;
    const [state, issued] = [stateOf(sources, change), sources.state.permitOf(key)];
    const permit = state !== 'delivered' && issued?.digest === digest ? issued : undefined;
    const isRepair = state === 'waiting' && permit !== undefined && permit.revision === undefined && !paused;
    // A cluster that has moved to another wave, or whose wave has been edited, must be admitted anew.
    const isGranted = permit?.revision !== undefined && permit.issuer === issuer && permit.wave === wave;
    const receipt = receiptOf(change);
    const compliant = receipt?.verdict === 'Compliant' ? sources.cache.policies.store.get(key) : undefined;
    return {
      key,
      cluster,
      state: isRepair ? 'delivered' : state,
      digest,
      error,
      policy: content.root.name,
      receipt,
      isUnconfirmed: compliant && !sources.isConfirmed(compliant),
      grantedAt: isGranted ? permit.at : undefined,
      shut: isRepair ? undefined : shut,
      openTime: sources.windows.openTimeOf(cluster, content.root),
    };
  };
  const [groups, byCluster] = [groupsOf(sources, rollout, changes), new MultiMap<PendingChange>()];
  for (const change of changes) byCluster.add(change.cluster, change);
  return [...byCluster.entries()]
    .sort(([left], [right]) => compareText(left, right))
    .map(([name, own]) => {
      const labels = labelsOf(sources.cache, name);
      const wave = waveOf(rollout, { labels, groups: groups.get(name) });
      const blocks = !exempt || !matchesLabels(exempt, labels);
      return {
        name,
        labels,
        wave,
        blocks,
        replicas: Array.from(own, (change) => replicaFacts(change, wave)),
      };
    });
}

/** Those that had yet to succeed, and have dropped out of the placement by becoming unreachable. */
export function lostClusters(
  { cache }: Sources,
  unproven: readonly ClusterFacts[],
  present: readonly ClusterFacts[],
): ClusterFacts[] {
  const names = new Set(present.map(({ name }) => name));
  const isUnreachable = (name: string): boolean => {
    const taints = valueAt(cache.clusters.store.get(name)?.object, 'spec', 'taints');
    const keys = isJsonArray(taints) ? taints.map((taint) => stringAt(taint, 'key')) : [];
    return Object.values(STOCK_TAINTS).some((key) => keys.includes(key));
  };
  return unproven
    .filter(({ name, isLost }) => !names.has(name) && (isLost === true || isUnreachable(name)))
    .map((cluster) => ({ ...cluster, isLost: true }));
}

export interface ExistingReplica {
  readonly key: string;
  readonly cluster: string;
  readonly policy: string;
  readonly isWanted: boolean;
  /** Its removal waits a few seconds, for the rest of the files that were applied with it. */
  readonly isDelayed: boolean;
}

/** A rollback takes away a policy that is placed, and brings back one that is not. */
function isWanted(isPlaced: boolean, order: RestoreOrder | undefined): boolean {
  return isPlaced ? !order?.removes : order?.isLeaving === true;
}

export function replicasOf(
  { cache, plans, state }: Sources,
  rollout: Rollout,
  roots: readonly ObjectName[],
): ExistingReplica[] {
  return roots.flatMap((root) => {
    const targets = plans.replanIfStale(keyOf(root))?.placement.targets;
    // A policy that leaves with a revision goes when its successor comes, or the two would fight.
    const { revision, completedRevision } = rollout.status;
    const isDelayed = isLeaving(cache, rollout, root)
      ? completedRevision >= revision
      : cache.requirementOf(root) !== undefined;
    return cache.policies.store
      .by('name', replicaNameOf(root))
      .filter(
        ({ kind, terminating, namespace }) =>
          kind === 'replica' && !terminating && cache.isClusterNamespace(namespace),
      )
      .map((replica) => ({
        key: keyOf(replica),
        cluster: replica.namespace,
        policy: root.name,
        isWanted: isWanted(targets?.has(replica.namespace) === true, state.restoreOf(keyOf(replica))),
        isDelayed,
      }));
  });
}
