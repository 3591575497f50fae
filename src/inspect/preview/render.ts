import { withoutEnforcement } from '../../api/enforcement.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf } from '../../api/object.js';
import type { Policy } from '../../api/policy.js';
import { POLICIES } from '../../api/resources.js';
import { mapLines } from '../../encryption/redaction/mask.js';
import { describeShut } from '../../placement/windows/timetable.js';
import type { Destination } from '../../replicated-policy/render/build.js';
import type { TemplateOptions } from '../../templates/environment.js';
import { assumedTarget, placementOf, type HubView } from '../source/hub-view.js';
import { readWindows } from '../source/windows.js';
import { inBatches } from './batches.js';
import { withoutIvs } from './document.js';
import { MemberCheck } from './member-check.js';
import { manifestOf, PreviewRenderer } from './renderer.js';

interface PreviewRequest {
  /** None stands for all. */
  readonly clusters: readonly string[];
  /** Those of them that nothing is known of. Every policy is taken to be placed there. */
  readonly assumed: readonly string[];
  readonly templates: TemplateOptions;
  readonly note: (text: string) => void;
}

interface Shown {
  readonly policy: string;
  readonly cluster: string;
  /** Masked. Absent where nothing could be rendered. */
  readonly manifest: JsonObject | undefined;
  readonly failures: readonly string[];
}

function destinationsOf(
  view: HubView,
  root: Policy,
  { clusters, assumed, note }: PreviewRequest,
): Destination[] {
  const { targets, entries, overrides } = placementOf(view, root);
  const policy = keyOf(root);
  if (root.spec.disabled) {
    note(`${policy} is disabled, so it has no replicas`);
    return [];
  }
  const assume = (cluster: string): Destination[] => {
    const target = assumedTarget(view, root, cluster);
    if (!target) note(`a PolicyOverride exempts ${cluster} from ${policy}`);
    return target ? [{ ...target, cluster }] : [];
  };
  if (!entries.some((entry) => entry.placement ?? entry.placementRule)) {
    const outcome =
      clusters.length > 0 ? 'it is rendered all the same' : 'name a cluster with --cluster to render it';
    note(`nothing binds ${policy} to a placement: ${outcome}`);
    return clusters.flatMap(assume);
  }
  if (clusters.length === 0 && targets.size === 0) note(`${policy} is placed on no cluster`);
  return (clusters.length > 0 ? clusters.toSorted() : [...targets.keys()]).flatMap((cluster) => {
    if (targets.has(cluster)) return [{ ...targets.get(cluster), cluster }];
    if (assumed.includes(cluster) || overrides?.has(cluster)) return assume(cluster);
    note(`${policy} is not placed on ${cluster}`);
    return [];
  });
}

/** The replicas of the policies in the view's files, in order of policy and cluster. */
export async function* renderFiles(view: HubView, request: PreviewRequest): AsyncGenerator<Shown> {
  const windows = await readWindows(view.source);
  const noted = new Set<string>();
  for (const root of view.roots.filter((policy) => view.files.has(POLICIES, policy))) {
    const renderer = new PreviewRenderer(view, root, { templates: request.templates, realKeys: false });
    const members = new MemberCheck();
    yield* inBatches(destinationsOf(view, root, request), async (destination): Promise<Shown> => {
      const preview = await renderer.render(destination);
      const about = { policy: keyOf(root), cluster: destination.cluster };
      if (preview.kind === 'none') return { ...about, manifest: undefined, failures: [preview.reason] };
      const shut = windows.shutFor(view.clusters.get(destination.cluster), root);
      const informs = shut?.suspendsEnforcement && withoutEnforcement(preview.replica) !== preview.replica;
      const note =
        shut &&
        `${about.policy} is shown as in an open window. On some clusters its changes are held${informs ? ' and it only informs' : ''}, because ${describeShut(shut)}`;
      if (note && !noted.has(note)) {
        noted.add(note);
        request.note(note);
      }
      const replica = manifestOf(preview.replica);
      const manifest = withoutIvs(mapLines(replica, preview.mask));
      const failures =
        preview.failures.length > 0 ? preview.failures : await members.failuresOf(replica, manifest);
      return { ...about, manifest, failures };
    });
  }
}
