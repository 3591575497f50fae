import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ClientBase } from 'pg';
import { indexBy } from '../../api/index-by.js';
import { inSnapshot } from '../database/snapshot.js';
import { ClusterReplay, type ReplayContext } from './cluster-replay.js';
import type { Gap, Report } from './model.js';
import { notesOf } from './notes.js';
import { Outline, sharesOf } from './outline.js';
import { OverrideList } from './override-list.js';
import { readCatalog, type Catalog } from './read-catalog.js';
import { readFirstPages, readNextPage, unpack, type EventPage } from './read-events.js';
import { PeriodReader } from './read-periods.js';
import type { ClusterRecords, GapRecord } from './records.js';
import type { ReportRequest } from './request.js';
import { Timeline } from './timeline.js';
import { overlaps, periodOf, timeText } from './times.js';
import { ViolationList } from './violation-list.js';

const CLUSTERS_AT_ONCE = 25;

interface StoredCluster extends ClusterRecords {
  readonly name: string;
  readonly firstPage: EventPage | undefined;
}

interface Reading {
  readonly client: ClientBase;
  readonly periods: PeriodReader;
  readonly catalog: Catalog;
  readonly outline: Outline;
}

async function readClusters(
  { client, periods, catalog, outline }: Reading,
  names: readonly string[],
): Promise<StoredCluster[]> {
  const byCluster = <T extends { readonly cluster: string | null; readonly policy: string | null }>(
    rows: readonly T[],
  ): ((cluster: string) => readonly T[]) =>
    indexBy(rows, ({ cluster, policy }) =>
      policy === null || catalog.filings.has(policy) ? (cluster ?? []) : [],
    );
  const pages = await readFirstPages(client, names, catalog);
  const gapsOf = byCluster(await periods.gaps(names));
  const overridesOf = byCluster(await periods.overrides(names));
  const prunedOf = byCluster(await periods.pruned(names));
  return names.map((name, index) => ({
    name,
    firstPage: pages[index],
    gaps: gapsOf(name),
    overrides: overridesOf(name),
    pruned: prunedOf(name).map((row) => ({ ...row, filing: outline.file(row.policy, row), template: row })),
  }));
}

/** The server reads the next clusters while these are being replayed. */
async function* storedClusters(reading: Reading): AsyncIterable<StoredCluster> {
  const { clusters } = reading.catalog;
  const read = (start: number): Promise<StoredCluster[]> =>
    readClusters(reading, clusters.slice(start, start + CLUSTERS_AT_ONCE));
  let ahead = read(0);
  try {
    for (let start = CLUSTERS_AT_ONCE; start < clusters.length; start += CLUSTERS_AT_ONCE) {
      const batch = await ahead;
      ahead = read(start);
      ahead.catch(() => undefined);
      yield* batch;
    }
    yield* await ahead;
  } finally {
    // No query may follow the end of the snapshot, when the connection is someone else's.
    await ahead.catch(() => undefined);
  }
}

function gapsToList(gaps: readonly GapRecord[], request: ReportRequest): Gap[] {
  return gaps
    .filter((gap) => overlaps(gap, request))
    .sort((left, right) => left.start - right.start)
    .flatMap(({ cluster, cause, start, end }) => {
      if (cause === 'NoReport') return [];
      const listed = { start: cause === 'Pruned' ? Math.max(start, request.since) : start, end };
      return [{ cluster, cause, ...periodOf(listed, request.now) }];
    });
}

async function assemble(client: ClientBase, request: ReportRequest, endsEarly: boolean): Promise<Report> {
  const { since, until, now, filter, onProgress, signal } = request;
  const outline = new Outline(filter);
  const periods = await PeriodReader.open(client, request);
  const catalog = await readCatalog(client, periods, outline, request);
  const [violations, overrides] = [new ViolationList(request), new OverrideList()];
  const context: ReplayContext = {
    since,
    until,
    outline,
    timeline: new Timeline(request),
    filings: catalog.filings,
    refilings: [...catalog.filings].flatMap(([policy, records]) =>
      [...new Set(records.flatMap(({ start, end }) => [start, end]))]
        .filter((time) => time > since && time < until)
        .map((time) => ({ time, policy })),
    ),
    onViolation: (violation) => violations.add(violation),
    onOverride: (cluster, override, filing) => overrides.add(cluster, override, filing),
  };

  const fleetGaps = await periods.gaps();
  const gaps = [...fleetGaps];
  const clusters: Report['clusters'][number][] = [];
  let [done, eventsWithoutPolicy] = [0, 0];
  for await (const stored of storedClusters({ client, periods, catalog, outline })) {
    const { name } = stored;
    onProgress?.(`Reading the history: ${done++} of ${catalog.clusters.length} clusters`);
    const replay = new ClusterReplay(name, { ...stored, gaps: [...fleetGaps, ...stored.gaps] }, context);
    for (let page = stored.firstPage; page; page = await readNextPage(client, name, page, catalog)) {
      signal?.throwIfAborted();
      eventsWithoutPolicy += unpack(page, catalog, (event) => replay.add(event));
      await nextTurn();
    }
    const micros = replay.finish();
    const shares = micros && sharesOf(micros);
    if (!shares || shares.shareCompliant === null) continue;
    clusters.push({ cluster: name, ...shares });
    for (const gap of stored.gaps) if (gap.policy === null) gaps.push(gap);
  }

  const header = { since: timeText(since), until: timeText(until), generatedAt: timeText(now), filter };
  const body = {
    total: outline.total.figures(),
    standards: outline.standards(),
    policies: outline.policies.children().map(([policy, row]) => ({ policy, ...row.figures() })),
    clusters,
    timeline: context.timeline.figures(),
    exemptions: overrides.list('Exempt', request),
    overrides: overrides.list('Patch', request),
    gaps: gapsToList(gaps, request),
    violationCount: violations.count,
    violations: await violations.read(client),
  };
  const firstRecording = await periods.firstRecording();
  const facts = { firstRecording, endsEarly, eventsWithoutPolicy, unfiledPolicies: [...outline.unfiled] };
  return { ...header, notes: notesOf({ ...header, ...body }, facts, request), ...body };
}

/**
 * Works out the report from one snapshot of the history. It reads each cluster's events from the first, since a
 * verdict stands until the next however old it is. The period must begin before it ends, and before now.
 */
export function readReport(client: ClientBase, request: ReportRequest): Promise<Report> {
  const { until, now } = request;
  return inSnapshot(client, () => assemble(client, { ...request, until: Math.min(until, now) }, until > now));
}
