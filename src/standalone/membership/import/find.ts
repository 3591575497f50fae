import { UserError } from '../../../api/errors.js';
import { matchesLabels, type LabelSelector } from '../../../api/label-selector.js';
import { compareText, type StringMap } from '../../../api/object.js';
import type { KubeClient } from '../../../kube/client.js';
import { explained } from '../objects.js';
import { findInArgo, type ArgoScope } from './argocd.js';
import type { Candidate, Tool } from './candidate.js';
import { findInClusterApi } from './cluster-api.js';
import { clusterNameFrom, labelsFrom } from './naming.js';

export interface Search extends ArgoScope {
  /** The cluster that the tools run on. */
  readonly source: KubeClient;
  /** Without one, both are read. */
  readonly tool?: Tool;
  readonly selector: LabelSelector;
  /** Names by the key of the Secret. */
  readonly renames: StringMap;
  /** They replace the tool's labels of the same keys. */
  readonly labels: StringMap;
}

/** A candidate with the name and the labels that it would have on the hub. */
export interface Found extends Candidate {
  readonly notes: readonly string[];
}

function forHub(candidate: Candidate, search: Search): Found {
  const { source, access } = candidate;
  const renamed = search.renames[source];
  const name = renamed ?? clusterNameFrom(candidate.name);
  const { labels, reserved } = labelsFrom(candidate.labels);
  const endpoint = access.kind === 'usable' ? access.kubeconfig.endpoint : undefined;
  const notes = [
    renamed === undefined && name !== candidate.name && 'Its own name is not valid for a cluster.',
    reserved.length > 0 && `Left out, since they have a meaning on the hub: ${reserved.join(', ')}.`,
    (endpoint?.skipTlsVerify === true || endpoint?.server.startsWith('http://') === true) &&
      "The server's certificate is not checked, as in the source.",
  ].filter((note) => note !== false);
  return { ...candidate, name, labels: { ...labels, ...search.labels }, notes };
}

/** In the order of their names. It rejects if a tool's objects cannot be listed whole. */
export async function findClusters(search: Search, signal: AbortSignal): Promise<Found[]> {
  const { source, tool, namespaces, selector, renames } = search;
  const candidates = [
    ...(tool === 'argocd'
      ? []
      : await explained("read Cluster API's clusters", findInClusterApi(source, namespaces, signal))),
    ...(tool === 'cluster-api'
      ? []
      : await explained("read Argo CD's clusters", findInArgo(source, search, signal))),
  ];
  const unknown = Object.keys(renames).find((key) => !candidates.some((each) => each.source === key));
  if (unknown !== undefined)
    throw new UserError(`Cannot rename ${unknown}: no cluster has that Secret. Give it as namespace/secret.`);
  return candidates
    .filter(({ labels }) => matchesLabels(selector, labels))
    .map((candidate) => forHub(candidate, search))
    .sort((left, right) => compareText(left.name, right.name) || compareText(left.source, right.source));
}
