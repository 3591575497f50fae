import { CLUSTER_ID_CLAIM } from '../../api/cluster-claims.js';
import type { JsonObject } from '../../api/json.js';
import { parseCluster } from '../../api/managed-cluster.js';
import { keyOf } from '../../api/object.js';
import type { Policy } from '../../api/policy.js';
import { MANAGED_CLUSTERS, SECRETS } from '../../api/resources.js';
import { KEY_SECRET_NAME } from '../../api/well-known.js';
import { generateEncryptionKey } from '../../encryption/cipher.js';
import { keysOf, newKeySecret, parseKeySecret } from '../../encryption/key-secret.js';
import type { ClusterTarget } from '../../placement/targets.js';
import type { TemplateOptions } from '../../templates/environment.js';
import { PreviewRenderer, type Preview } from '../preview/renderer.js';
import type { FileObject } from '../source/files.js';
import { assumedTarget, placementOf, readView, type HubView } from '../source/hub-view.js';
import type { PolicyTest, TestCase } from './model.js';

/** Every cluster has an id, so a case that claims none gets this one. */
const DEFAULT_CLUSTER_ID = '00000000-0000-4000-8000-000000000000';

export type Delivery =
  /** `isAssumed` means that nothing in the files binds the policy. */
  | { readonly kind: 'placed'; readonly preview: Preview; readonly isAssumed: boolean }
  | { readonly kind: 'unplaced'; readonly reason: string }
  | { readonly kind: 'unknown'; readonly reason: string };

/** All that the hub gives one cluster. */
export interface Delivered {
  readonly cluster: string;
  /** By the root's key. */
  readonly policies: ReadonlyMap<string, Delivery>;
  readonly keys: readonly Uint8Array[];
  readonly claims: ReadonlyMap<string, string>;
  readonly notes: readonly string[];
}

/** The files are laid over an accepted cluster with a key, and what the case says of the cluster over them. */
function hubObjectsOf(
  { hub, file }: PolicyTest,
  { name, labels, claims }: TestCase['cluster'],
): FileObject[] {
  const cluster = {
    apiVersion: MANAGED_CLUSTERS.apiVersion,
    kind: MANAGED_CLUSTERS.kind,
    metadata: { name },
  };
  const key = newKeySecret(name, generateEncryptionKey(), Date.now());
  const status = claims && {
    clusterClaims: Object.entries(claims).map(([claim, value]) => ({ name: claim, value })),
  };
  const own = (object: JsonObject): FileObject => ({ file, object });
  return [
    own({ ...cluster, spec: { hubAcceptsClient: true } }),
    own({ ...key, apiVersion: SECRETS.apiVersion, kind: SECRETS.kind }),
    ...hub,
    own({ ...cluster, metadata: { name, labels }, status }),
  ];
}

/** A text says why the policy is not placed. */
function targetOf(
  view: HubView,
  root: Policy,
  cluster: string,
): { target: ClusterTarget; isAssumed: boolean } | string {
  if (root.spec.disabled) return 'it is disabled';
  const { targets, entries } = placementOf(view, root);
  const isAssumed = !entries.some((entry) => entry.placement ?? entry.placementRule);
  const assumed = assumedTarget(view, root, cluster);
  const target = isAssumed ? assumed : targets.get(cluster);
  if (target) return { target, isAssumed };
  return assumed ? 'its bindings do not select the cluster' : 'a PolicyOverride exempts the cluster';
}

/** Places and renders each policy of a test for the cluster of one case. */
export async function deliver(
  test: PolicyTest,
  spec: TestCase['cluster'],
  templates: TemplateOptions,
): Promise<Delivered> {
  const cluster = spec.name;
  const view = await readView({ files: hubObjectsOf(test, spec), namespace: test.namespace });
  const deliveryOf = async (root: Policy): Promise<Delivery> => {
    const placed = targetOf(view, root, cluster);
    if (typeof placed === 'string') return { kind: 'unplaced', reason: placed };
    const renderer = new PreviewRenderer(view, root, { templates, realKeys: true });
    const preview = await renderer.render({ ...placed.target, cluster });
    return preview.kind === 'none'
      ? { kind: 'unknown', reason: preview.reason }
      : { kind: 'placed', preview, isAssumed: placed.isAssumed };
  };
  const policies = new Map<string, Delivery>();
  for (const root of view.roots) policies.set(keyOf(root), await deliveryOf(root));

  const [keySecret] = await view.source.find(SECRETS, { namespace: cluster, name: KEY_SECRET_NAME });
  const { claims } = view.files.parse(MANAGED_CLUSTERS, view.clusters.get(cluster) ?? {}, parseCluster);
  return {
    cluster,
    policies,
    keys: keysOf(keySecret && parseKeySecret(keySecret)),
    claims: new Map([[CLUSTER_ID_CLAIM, DEFAULT_CLUSTER_ID], ...Object.entries(claims)]),
    notes: view.notes,
  };
}
