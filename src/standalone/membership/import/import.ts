import { CLUSTER_SETS } from '../../../api/cluster-resources.js';
import { parseClusterSet, type ClusterSet } from '../../../api/cluster-set.js';
import { messageOf } from '../../../api/errors.js';
import { matchesLabels } from '../../../api/label-selector.js';
import type { StringMap } from '../../../api/object.js';
import { redactText } from '../../../encryption/redaction/redact.js';
import { KubeClient } from '../../../kube/client.js';
import { systemClock } from '../../../runtime/clock.js';
import { mapConcurrently } from '../../../runtime/map-concurrently.js';
import { withTimeout } from '../../../runtime/timeouts.js';
import { shorten } from '../../sync-target/observation.js';
import { readHoldings } from '../../sync-target/ownership.js';
import { connectionOf } from '../../sync-target/stored-kubeconfig.js';
import { joinProblem, readMemberId } from '../join-check.js';
import { checkFree, joinCluster } from '../join.js';
import { explained } from '../objects.js';
import { listJoined } from '../targets.js';
import { failed, type Refusal } from './candidate.js';
import type { Found } from './find.js';
import { planImport, type HubState, type Step, type Surveyed } from './plan.js';

export interface ImportOptions {
  readonly hub: KubeClient;
  /** The operator's. */
  readonly namespace: string;
  readonly dryRun: boolean;
  readonly concurrency: number;
  /** For each cluster to say which it is, and again for it to join. */
  readonly timeoutMs: number;
  /** Told after each cluster of each stage. */
  readonly onProgress: (stage: 'asked' | 'handled', done: number) => void;
  readonly onResult: (result: ImportResult) => Promise<unknown>;
  readonly signal: AbortSignal;
}

/** It quotes no secret, and is not escaped. In a dry run, `joined` is what would happen. */
export interface ImportResult {
  readonly name: string;
  readonly source: string;
  readonly outcome: 'joined' | 'unchanged' | Refusal['kind'];
  /** Those that it has joined with. */
  readonly labels: StringMap;
  readonly notes: readonly string[];
}

interface Fleet extends HubState {
  readonly sets: readonly ClusterSet[];
}

/** Whatever goes wrong with one cluster is that cluster's failure, so that the others go on. */
async function withMember<T>(
  { access }: Found,
  signal: AbortSignal,
  work: (member: KubeClient) => Promise<T>,
): Promise<T | Refusal> {
  if (access.kind !== 'usable') return access;
  const { endpoint, token, key } = access.kubeconfig;
  const member = new KubeClient(connectionOf(access.kubeconfig));
  try {
    return await work(member);
  } catch (error) {
    signal.throwIfAborted();
    // A server may quote the credential in its refusal.
    const passwords = [endpoint.server, endpoint.proxyUrl].map((url) => url && new URL(url).password);
    const secrets = [token, key, ...passwords].flatMap((secret) => secret || []);
    return failed(shorten(redactText(messageOf(error), secrets)));
  } finally {
    await member.close();
  }
}

function identify(found: Found, { timeoutMs, signal }: ImportOptions): Promise<Surveyed['answer']> {
  return withMember<Surveyed['answer']>(found, signal, async (member) => {
    const id = await withTimeout(systemClock, timeoutMs, signal, (limited) =>
      explained('read from the member', readMemberId(member, limited)),
    );
    return id === undefined
      ? failed("Its credential cannot read the namespace kube-system. Joining takes an administrator's.")
      : { kind: 'identified', id };
  });
}

function join(found: Found, options: ImportOptions): Promise<readonly string[] | Refusal> {
  const { hub, namespace, dryRun, timeoutMs, signal } = options;
  const { name, labels } = found;
  return withMember(found, signal, async (member) => {
    const problem = joinProblem(name, namespace, labels);
    if (problem) return failed(problem);
    checkFree(name, await explained('read from the hub', readHoldings(hub, name, { signal })));
    if (dryRun) return [];
    return (await joinCluster({ name, hub, member, namespace, labels, onlyIfNew: true, timeoutMs, signal }))
      .notes;
  });
}

/** A set that selects by labels opens the cluster to every namespace that the set is bound in. */
function setNotes(labels: StringMap, sets: readonly ClusterSet[]): string[] {
  const names = sets
    .filter(({ selector }) => selector && matchesLabels(selector, labels) && !matchesLabels(selector, {}))
    .map(({ name }) => name);
  return names.length > 0 ? [`Its labels put it in these cluster sets: ${names.join(', ')}.`] : [];
}

/** A changed label can withdraw policies, so an import only points it out. */
function labelNotes({ name, labels }: Found, { joined }: Fleet): string[] {
  const cells = joined.find(({ target }) => target.name === name)?.target.cells ?? {};
  const differing = Object.entries(labels).filter(([key, value]) => cells[key] !== value);
  if (differing.length === 0) return [];
  return [
    `Its SyncTarget lacks ${differing.map((pair) => pair.join('=')).join(', ')}, and is left as it is.`,
  ];
}

async function carryOut(
  found: Found,
  step: Step,
  fleet: Fleet,
  options: ImportOptions,
): Promise<ImportResult> {
  const base = { name: found.name, source: found.source, labels: {} };
  if (step.kind === 'unchanged') return { ...base, outcome: 'unchanged', notes: labelNotes(found, fleet) };
  const result = step.kind === 'join' ? await join(found, options) : step;
  if ('kind' in result) return { ...base, outcome: result.kind, notes: [result.reason] };
  const notes = [...found.notes, ...setNotes(found.labels, fleet.sets), ...result];
  return { ...base, outcome: 'joined', labels: found.labels, notes };
}

async function readFleet({ hub, signal }: ImportOptions): Promise<Fleet> {
  const joined = await listJoined(hub, { signal });
  const sets = await explained('read from the hub', hub.list(CLUSTER_SETS, { signal }));
  const id = await explained('read from the hub', readMemberId(hub, signal));
  return { id, joined, sets: sets.map(parseClusterSet) };
}

/** Asks every cluster which it is before it joins any, so that a dry run and a real one decide alike. */
export async function importClusters(
  clusters: readonly Found[],
  options: ImportOptions,
): Promise<ImportResult[]> {
  const { concurrency, onProgress, onResult } = options;
  const fleet = await readFleet(options);
  let [asked, handled] = [0, 0];
  const surveyed = await mapConcurrently(clusters, concurrency, async (found) => {
    const answer = await identify(found, options);
    onProgress('asked', ++asked);
    return { ...found, answer };
  });
  return mapConcurrently(planImport(surveyed, fleet), concurrency, async ({ entry, step }) => {
    const result = await carryOut(entry, step, fleet, options);
    await onResult(result);
    onProgress('handled', ++handled);
    return result;
  });
}
