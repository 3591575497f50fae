import { messageOf, UserError } from '../../api/errors.js';
import { parseLabelSelector, type LabelSelector } from '../../api/label-selector.js';
import { cellsProblem, nameProblem } from '../../api/sync-target.js';
import type { KubeClient } from '../../kube/client.js';
import { findClusters, type Found, type Search } from '../../standalone/membership/import/find.js';
import { importClusters, type ImportResult } from '../../standalone/membership/import/import.js';
import { withHub } from '../hub-flags.js';
import { plainText, print, progress } from '../terminal.js';
import { counted } from '../words.js';
import { runOnHub } from './cluster.js';
import type { ImportFlags } from './flags.js';

/** 1 is for a command that could not run at all. */
const SOME_FAILED = 2;
const OUTCOMES: readonly ImportResult['outcome'][] = ['joined', 'unchanged', 'skipped', 'failed'];

function selectorOf(text = ''): LabelSelector {
  try {
    return parseLabelSelector(text);
  } catch (error) {
    throw new UserError(`The selector is not valid: ${plainText(messageOf(error))}`);
  }
}

function searchOf(flags: ImportFlags): Omit<Search, 'source'> {
  const { from: tool, rename: renames = {}, label: labels = {}, projectClusters = false } = flags;
  const namespaces = [...new Set(flags.namespace)];
  const problem =
    cellsProblem(labels) ?? [...namespaces, ...Object.values(renames)].map(nameProblem).find(Boolean);
  if (problem) throw new UserError(plainText(problem));
  // An empty path would fall back to the usual kubeconfig, which may be any cluster's.
  if (flags.sourceKubeconfig === '') throw new UserError('Give a file with --source-kubeconfig.');
  return { tool, namespaces, projectClusters, renames, labels, selector: selectorOf(flags.selector) };
}

function find(hub: KubeClient, flags: ImportFlags, signal: AbortSignal): Promise<Found[]> {
  const { sourceKubeconfig, sourceContext: context } = flags;
  const search = searchOf(flags);
  const findOn = async (source: KubeClient): Promise<Found[]> => {
    const clusters = await findClusters({ ...search, source }, signal);
    if (clusters.length > 0) return clusters;
    throw new UserError(
      `Found no cluster to import at ${source.endpoint.server}. Check --source-kubeconfig, --from, --namespace and --selector.`,
    );
  };
  if (sourceKubeconfig === undefined && context === undefined) return findOn(hub);
  return withHub({ kubeconfig: sourceKubeconfig ?? flags.kubeconfig, context }, ({ client }) =>
    findOn(client),
  );
}

function wordFor(outcome: ImportResult['outcome'], { dryRun }: ImportFlags): string {
  return outcome === 'joined' && dryRun ? 'would join' : outcome;
}

function linesOf({ name, source, outcome, labels, notes }: ImportResult, flags: ImportFlags): string {
  const pairs = Object.entries(labels).map((pair) => pair.join('='));
  const head = `${name} (${source}): ${wordFor(outcome, flags)}${pairs.length > 0 ? ` with ${pairs.join(',')}` : ''}`;
  return [head, ...notes.map((note) => `  ${note}`)].map((line) => `${plainText(line)}\n`).join('');
}

function summaryOf(results: readonly ImportResult[], flags: ImportFlags): string {
  const counts = OUTCOMES.map(
    (outcome) =>
      `${results.filter((result) => result.outcome === outcome).length} ${wordFor(outcome, flags)}`,
  );
  return `${counted(results.length, 'cluster')}: ${counts.join(', ')}.${flags.dryRun ? ' Nothing was written.' : ''}`;
}

/** Prints each cluster as it ends. A terminal also gets a count while it waits. */
export function runImport(flags: ImportFlags, signal: AbortSignal): Promise<void> {
  return runOnHub(flags, signal, async (hub) => {
    let line = progress('Looking for clusters');
    try {
      const clusters = await find(hub, flags, signal);
      const results = await importClusters(clusters, {
        hub,
        namespace: flags.operatorNamespace,
        dryRun: flags.dryRun ?? false,
        concurrency: flags.concurrency,
        timeoutMs: flags.timeoutSeconds * 1000,
        signal,
        onProgress: (stage, done) =>
          line.update(`${done} of ${counted(clusters.length, 'cluster')} ${stage}`),
        onResult: (result) => {
          line.done();
          line = progress('Joining');
          return print(linesOf(result, flags));
        },
      });
      if (results.some(({ outcome }) => outcome === 'failed')) process.exitCode = SOME_FAILED;
      return summaryOf(results, flags);
    } finally {
      line.done();
    }
  });
}
