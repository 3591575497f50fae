// The two comparisons that `diff` makes: files with the hub, and one tree with another.
import type { JsonObject } from '../../api/json.js';
import { keyOf } from '../../api/object.js';
import { replicaNameOf } from '../../api/policy.js';
import { POLICIES } from '../../api/resources.js';
import type { KubeClient } from '../../kube/client.js';
import type { TemplateOptions } from '../../templates/environment.js';
import { countingReads } from '../source/counted-reads.js';
import type { ViewOptions } from '../source/hub-access.js';
import { hubSource, type HubSource } from '../source/hub-source.js';
import { placementOf, readView, type HubView } from '../source/hub-view.js';
import { listingKeys } from '../source/listed-keys.js';
import { withQuickRoots } from '../source/quick-roots.js';
import { sharingReads } from '../source/shared-reads.js';
import { inBatches } from './batches.js';
import { diffHub } from './diff.js';
import type { Group } from './groups.js';
import { rootsWithLiftedGates, withoutFormerMembers } from './lifted-gates.js';
import { objectChanges, type ObjectChange, type Trees } from './object-changes.js';
import { manifestOf, PreviewRenderer } from './renderer.js';
import { readRollouts } from './rollouts.js';
import { WindowHolds } from './window-holds.js';

export interface Differences {
  readonly groups: readonly Group[];
  /** Only where two trees are compared. */
  readonly objects?: readonly ObjectChange[];
  /** What had to be assumed. */
  readonly notes: readonly string[];
  /** How many roots and clusters there are with the files. */
  readonly policies: number;
  readonly clusters: number;
}

export interface DiffSettings {
  readonly templates: TemplateOptions;
  readonly showStale: boolean;
  readonly onProgress: (text: string) => void;
}

const NO_CLUSTERS =
  'the files describe no cluster, so it is not known which clusters a change reaches: add ManagedClusters to both trees, or use --live';

function countsOf({
  roots,
  clusters,
  decisions,
  rules,
}: HubView): Pick<Differences, 'policies' | 'clusters'> {
  const decided = [...decisions, ...rules].flatMap((one) => one.clusters);
  return { policies: roots.length, clusters: new Set([...clusters.keys(), ...decided]).size };
}

const comparedText = (done: number): string => `Compared ${done} policies`;

/** One source for both sides of a comparison. Its reads count as progress until the comparing begins. */
function meteredSource(
  client: KubeClient,
  onProgress: DiffSettings['onProgress'],
  signal?: AbortSignal,
): { readonly hub: HubSource; readonly onCompared: (done: number) => void } {
  let isComparing = false;
  const onRead = (count: number): void => {
    if (!isComparing) onProgress(`Reading the hub: ${count} objects`);
  };
  return {
    hub: sharingReads(listingKeys(countingReads(hubSource(client, signal), onRead))),
    onCompared(done) {
      isComparing = true;
      onProgress(comparedText(done));
    },
  };
}

async function compareWithHub(
  options: ViewOptions,
  settings: Omit<DiffSettings, 'onProgress'>,
  onCompared: (done: number) => void,
): Promise<Differences> {
  const { client, hub, files } = options;
  const [view, base] = await Promise.all([readView(options), files && readView({ client, hub })]);
  const { rollouts: read, notes } = await readRollouts(view);
  const rollouts = base && read ? withoutFormerMembers(view, read, base) : read;
  const windows = await WindowHolds.read(view, base);
  const liftedGates = base && rollouts && (await rootsWithLiftedGates(view, rollouts, base));
  const groups = await diffHub({ ...settings, view, base, rollouts, windows, liftedGates }, onCompared);
  // An object that only a template reads is not applied until that template is rendered.
  return {
    groups,
    notes: [...new Set([...view.notes, ...view.files.doubts, ...notes, ...windows.notes])],
    ...countsOf(view),
  };
}

/** What the operator would write once the files are applied, or as the hub stands if there are none. */
export function differencesFromHub(
  options: ViewOptions & { readonly client: KubeClient },
  { onProgress, ...settings }: DiffSettings,
): Promise<Differences> {
  const metered = meteredSource(options.client, onProgress, options.signal);
  return withQuickRoots(metered.hub, (hub) =>
    compareWithHub({ ...options, hub }, settings, metered.onCompared),
  );
}

/** The replicas that the operator would have written for a view, a policy at a time. */
async function* replicasOf(
  view: HubView,
  isAsked: (name: string) => boolean,
  templates: TemplateOptions,
  onUnknown: (policy: string, reason: string) => void,
  onProgress: DiffSettings['onProgress'],
): AsyncGenerator<{ readonly items: readonly JsonObject[] }> {
  for (const root of view.roots.filter((one) => isAsked(replicaNameOf(one)))) {
    const renderer = new PreviewRenderer(view, root, { templates, realKeys: false });
    const previews = inBatches([...placementOf(view, root).targets], ([cluster, target]) =>
      renderer.render({ ...target, cluster }),
    );
    const items: JsonObject[] = [];
    for await (const preview of previews) {
      if (preview.kind === 'none') onUnknown(keyOf(root), preview.reason);
      else items.push(manifestOf(preview.replica));
      onProgress(`Rendering the base's ${keyOf(root)}: ${items.length} replicas`);
    }
    yield { items };
  }
}

/**
 * What changes from one tree to the other. A hub gives both the clusters, decisions and objects that they lack.
 * Its own replicas are not read, so what it has yet to apply of the base makes no difference.
 */
export async function differencesOfTrees(
  trees: Trees,
  client: KubeClient | undefined,
  { onProgress, ...settings }: DiffSettings,
): Promise<Differences> {
  const { namespace } = trees;
  const { hub, onCompared = (done: number): void => onProgress(comparedText(done)) } =
    (client && meteredSource(client, onProgress)) ?? {};
  const [view, base] = await Promise.all([
    readView({ client, hub, namespace, files: trees.head, otherTree: trees.base }),
    readView({ client, hub, namespace, files: trees.base, otherTree: trees.head }),
  ]);
  const { rollouts, notes: rolloutNotes } = await readRollouts(view);
  const windows = await WindowHolds.read(view, base);
  const notes = new Set([...view.notes, ...rolloutNotes, ...windows.notes]);
  const onUnknown = (policy: string, reason: string): void =>
    void notes.add(`the base's ${policy} cannot be rendered, so its replicas count as absent: ${reason}`);
  const found = await diffHub(
    {
      ...settings,
      view,
      base,
      rollouts,
      windows,
      baseReplicas: (isAsked) => replicasOf(base, isAsked, settings.templates, onUnknown, onProgress),
    },
    onCompared,
  );
  const objects = objectChanges(trees);
  const edited = new Set(objects.filter(({ kind }) => kind === POLICIES.kind).map(({ name }) => name));
  // A policy that uses the clock or randomness would otherwise differ from itself.
  const groups = found.filter(({ action, policy }) => action !== 'may change' || edited.has(policy));
  const counts = countsOf(view);
  if (!client && counts.clusters + countsOf(base).clusters === 0) notes.add(NO_CLUSTERS);
  return { groups, objects, notes: [...notes], ...counts };
}
