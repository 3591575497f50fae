// The two comparisons that `diff` makes: files with the hub, and one tree with another.
import type { JsonObject } from '../../api/json.js';
import { keyOf } from '../../api/object.js';
import { replicaNameOf } from '../../api/policy.js';
import { POLICIES } from '../../api/resources.js';
import type { KubeClient } from '../../kube/client.js';
import type { TemplateOptions } from '../../templates/environment.js';
import type { ViewOptions } from '../source/hub-access.js';
import { placementOf, readView, type HubView } from '../source/hub-view.js';
import { inBatches } from './batches.js';
import { diffHub } from './diff.js';
import type { Group } from './groups.js';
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
  readonly onProgress: (done: number) => void;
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

/** What the operator would write once the files are applied, or as the hub stands if there are none. */
export async function differencesFromHub(
  options: ViewOptions & { readonly client: KubeClient },
  { onProgress, ...settings }: DiffSettings,
): Promise<Differences> {
  const [view, base] = await Promise.all([
    readView(options),
    options.files && readView({ client: options.client }),
  ]);
  const { rollouts, notes } = await readRollouts(view);
  const windows = await WindowHolds.read(view, base);
  const groups = await diffHub({ ...settings, view, base, rollouts, windows }, onProgress);
  // An object that only a template reads is not applied until that template is rendered.
  return {
    groups,
    notes: [...new Set([...view.notes, ...view.files.doubts, ...notes, ...windows.notes])],
    ...countsOf(view),
  };
}

/** The replicas that the operator would have written for a view, a policy at a time. */
async function* replicasOf(
  view: HubView,
  isAsked: (name: string) => boolean,
  templates: TemplateOptions,
  onUnknown: (policy: string, reason: string) => void,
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
  const [view, base] = await Promise.all([
    readView({ client, namespace, files: trees.head, otherTree: trees.base }),
    readView({ client, namespace, files: trees.base, otherTree: trees.head }),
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
      baseReplicas: (isAsked) => replicasOf(base, isAsked, settings.templates, onUnknown),
    },
    onProgress,
  );
  const objects = objectChanges(trees);
  const edited = new Set(objects.filter(({ kind }) => kind === POLICIES.kind).map(({ name }) => name));
  // A policy that uses the clock or randomness would otherwise differ from itself.
  const groups = found.filter(({ action, policy }) => action !== 'may change' || edited.has(policy));
  const counts = countsOf(view);
  if (!client && counts.clusters + countsOf(base).clusters === 0) notes.add(NO_CLUSTERS);
  return { groups, objects, notes: [...notes], ...counts };
}
