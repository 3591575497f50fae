import { indexBy } from '../../api/index-by.js';
import type { JsonObject } from '../../api/json.js';
import { compareNames, compareText, keyOf, versionOf } from '../../api/object.js';
import { isUnavailable } from '../../api/replica-outcome.js';
import { POLICIES } from '../../api/resources.js';
import type { Rollout } from '../../api/rollout.js';
import { LABELS } from '../../api/well-known.js';
import type { ShutWindow } from '../../placement/windows/timetable.js';
import type { ObjectSource } from '../source/object-source.js';
import { withQuickRoots } from '../source/quick-roots.js';
import { sharingReads } from '../source/shared-reads.js';
import { readWindows } from '../source/windows.js';
import type { Explanation } from './explanation.js';
import type { PolicyFacts } from './facts.js';
import { policyFactsOf } from './gather.js';
import { NamespaceReader } from './namespace-reader.js';
import { tallyOverrides, type OverrideTally } from './override-tally.js';
import { unfinished, type RolloutRow } from './rollout-rows.js';
import { isBehind } from './staleness.js';
import { readFleet, survey, type Fleet, type Survey } from './survey.js';
import { unlessUnreadable } from './unreadable.js';
import { verdictOf } from './verdict.js';
import { tallyWindows, type HeldByWindows } from './window-tally.js';
import { areWindowsHidden, windowHoldOn } from './windows.js';

const WORST_CLUSTERS = 10;

export type Counts = Record<'compliant' | 'violating' | 'pending' | 'awaiting' | 'deliveryFailures', number>;

const COUNTED_AS: Readonly<Record<Exclude<Explanation['outcome'], 'not-placed'>, keyof Counts>> = {
  compliant: 'compliant',
  violation: 'violating',
  pending: 'pending',
  awaiting: 'awaiting',
  'delivery-failure': 'deliveryFailures',
};

/** It has no part of the tally where the caller may not read what that depends on. */
export type PolicyCounts = Readonly<Counts & Partial<OverrideTally> & { policy: string; disabled: boolean }>;

export interface FleetStatus {
  /** Absent where the caller may not list them. */
  readonly clusters?: { readonly total: number; readonly unavailable: number };
  readonly policies: readonly PolicyCounts[];
  readonly worstClusters: readonly Readonly<Counts & { cluster: string; unavailable: boolean }>[];
  /** Absent where none is unfinished. */
  readonly rollouts?: readonly RolloutRow[];
  /** Absent where they are known to hold nothing. */
  readonly heldByWindows?: HeldByWindows;
  /** Present where some object could not be read, so that policies may be missing. */
  readonly incomplete?: true;
  readonly notes: readonly string[];
}

function countsFor(tally: Map<string, Counts>, key: string): Counts {
  const counts = tally.get(key) ?? {
    compliant: 0,
    violating: 0,
    pending: 0,
    awaiting: 0,
    deliveryFailures: 0,
  };
  tally.set(key, counts);
  return counts;
}

/** A policy in a cluster's namespace is no root. What cannot be read is named in `unreadable`, and left out. */
async function readPolicies(
  source: ObjectSource,
  { clusters }: Fleet,
  roots: readonly JsonObject[],
): Promise<{ policies: PolicyFacts[]; rollouts: Rollout[]; unreadable: string[] }> {
  const policies: PolicyFacts[] = [];
  const rollouts: (readonly Rollout[])[] = [];
  const unreadable: string[] = [];
  const rootsIn = indexBy(roots, (root) => versionOf(root).namespace);
  const known = clusters === 'forbidden' ? undefined : clusters;
  for (const home of new Set(roots.map((root) => versionOf(root).namespace))) {
    if (known?.has(home)) continue;
    const reader = new NamespaceReader(source, home);
    const read = await unlessUnreadable(
      () =>
        Promise.all([
          reader.placementInputs(known),
          reader.rollouts(),
          reader.staging(),
          reader.requirementSources(),
        ]),
      (message) => unreadable.push(`${message} The policies of its namespace are left out.`),
    );
    if (!read) continue;
    const [inputsOf, all = [], stagingOf, requirementSources] = read;
    rollouts.push(all);
    for (const root of rootsIn(home)) {
      const facts = await unlessUnreadable(
        () => policyFactsOf(root, inputsOf(versionOf(root))),
        (message) => unreadable.push(`${message} It is left out.`),
      );
      if (facts) policies.push({ ...facts, staging: stagingOf(facts), requirementSources });
    }
  }
  policies.sort((left, right) => compareNames(left.root, right.root));
  return { policies, rollouts: rollouts.flat(), unreadable };
}

function worstOf(
  byCluster: ReadonlyMap<string, Counts>,
  down: ReadonlySet<string>,
): FleetStatus['worstClusters'] {
  const trouble = ({ violating, deliveryFailures }: Counts): number => violating + deliveryFailures;
  return [...byCluster]
    .map(([cluster, counts]) => ({ cluster, unavailable: down.has(cluster), ...counts }))
    .filter((row) => trouble(row) > 0)
    .sort((left, right) => trouble(right) - trouble(left) || compareText(left.cluster, right.cluster))
    .slice(0, WORST_CLUSTERS);
}

async function statusOf(reader: Survey, namespace?: string): Promise<FleetStatus> {
  const [fleet, windows, roots] = await Promise.all([
    readFleet(reader.source),
    readWindows(reader.source),
    reader.source.find(POLICIES, { namespace, selector: `!${LABELS.rootPolicy}` }),
  ]);
  const { policies, rollouts, unreadable } = await readPolicies(reader.source, fleet, roots);
  // One that holds the removals of a deleted policy may be in a namespace with no policy left.
  const listed = await unlessUnreadable(
    () => new NamespaceReader(reader.source, namespace ?? '').rollouts(),
    (message) => unreadable.push(`${message} Only the rollouts beside the listed policies are shown.`),
  );
  const rows = unfinished(listed ?? rollouts);
  const [byPolicy, byCluster] = [new Map<string, Counts>(), new Map<string, Counts>()];
  const held: [string, ShutWindow][] = [];
  const doubtful = new Set<string>();
  const gated = policies.map((policy) => ({ ...policy, windows }));
  const sawReplicas = await survey(reader, fleet, gated, [], (facts) => {
    const [{ outcome }, window] = [verdictOf(facts), windowHoldOn(facts)];
    if (window) held.push([facts.cluster, window]);
    if (outcome === 'delivery-failure' && areWindowsHidden(facts) && isBehind(facts))
      doubtful.add(facts.cluster);
    if (outcome === 'not-placed') return;
    countsFor(byPolicy, keyOf(facts.root))[COUNTED_AS[outcome]]++;
    countsFor(byCluster, facts.cluster)[COUNTED_AS[outcome]]++;
  });

  const clusters = fleet.clusters === 'forbidden' ? undefined : [...fleet.clusters];
  const down = new Set(clusters?.filter(([, object]) => isUnavailable(object)).map(([name]) => name));
  return {
    clusters: clusters && { total: clusters.length, unavailable: down.size },
    policies: policies.map(({ root, routing }) => ({
      policy: keyOf(root),
      disabled: root.spec.disabled,
      ...countsFor(byPolicy, keyOf(root)),
      ...tallyOverrides(routing),
    })),
    worstClusters: worstOf(byCluster, down),
    ...(rows.length > 0 && { rollouts: rows }),
    ...(held.length > 0 && { heldByWindows: tallyWindows(held) }),
    ...(unreadable.length > 0 && { incomplete: true }),
    notes: [
      ...unreadable,
      !clusters && 'You may not list ManagedClusters, so their number and availability are unknown.',
      policies.some(({ routing }) => routing === 'forbidden') &&
        "You may not read all bindings and placements, so targets come from the policies' status.",
      policies.some(({ routing }) => routing === 'forbidden') &&
        'Without the bindings and placements, the numbers of exempt and patched clusters are unknown.',
      policies.some(({ routing }) => routing !== 'forbidden' && routing.overridesHidden) &&
        'You may not list all PolicyOverrides or the clusters that they select, so the numbers of exempt and patched clusters are unknown. Such a cluster may count as a delivery failure.',
      policies.some(
        ({ root, staging }) => staging === 'forbidden' && byPolicy.get(keyOf(root))?.deliveryFailures,
      ) && 'You may not list PolicyRollouts, so a change that one holds back counts as a delivery failure.',
      doubtful.size > 0 &&
        'You may not list MaintenanceWindows or the clusters that they select, so a change that one holds back counts as a delivery failure.',
      !sawReplicas &&
        "You may not list replicas, so verdicts come from the policies' status, and a failed delivery may count as violating or awaiting.",
    ].filter((note) => note !== false),
  };
}

/** Of one namespace's policies, or of all. Each cell is judged as `explain` judges it. */
export function fleetStatus(reader: Survey, namespace?: string): Promise<FleetStatus> {
  return withQuickRoots(sharingReads(reader.source), (source) => statusOf({ ...reader, source }, namespace));
}
