import type { ClientBase } from 'pg';
import { z } from 'zod';
import { indexBy } from '../../api/index-by.js';
import { selectRows } from '../database/rows.js';
import { isPolicyNamed } from './classification.js';
import type { Filing, Outline } from './outline.js';
import { classificationRow, type PeriodReader } from './read-periods.js';
import type { FilingRecord, Template } from './records.js';
import type { ReportRequest } from './request.js';

/** What the ids in the events stand for, as far as the report may and must count them. */
export interface Catalog {
  readonly clusters: readonly string[];
  readonly parents: ReadonlyMap<number, Filing>;
  /** The keys of `parents`, or null if no event is to be left out. */
  readonly parentIds: readonly number[] | null;
  readonly templates: ReadonlyMap<number, Template>;
  /** By policy. Every policy that the report may count has an entry. */
  readonly filings: ReadonlyMap<string, readonly FilingRecord[]>;
}

const parentRow = classificationRow.extend({ id: z.number(), policy: z.string() });
const templateRow = z.object({ name: z.string(), severity: z.string().nullable(), ids: z.array(z.number()) });

export async function readCatalog(
  client: ClientBase,
  periods: PeriodReader,
  outline: Outline,
  { filter, visibility }: ReportRequest,
): Promise<Catalog> {
  const isWanted = ({ policy }: { readonly policy: string }): boolean =>
    visibility?.policy(policy) !== false &&
    (filter.policies.length === 0 || filter.policies.some((name) => isPolicyNamed(policy, name)));
  const allParents = await selectRows(
    client,
    parentRow,
    `SELECT id, namespace || '/' || name AS policy, standards, categories, controls FROM parent_policies`,
  );
  const parents = allParents
    .filter(isWanted)
    .map((row) => ({ id: row.id, filing: outline.file(row.policy, row) }));
  const recorded = (await periods.classifications())
    .filter(isWanted)
    .map((row) => ({ start: row.start, end: row.end, filing: outline.file(row.policy, row) }));
  // All events of a policy are read if any of its classifications counts, since the state carries over to that.
  const policies = new Set(
    [...parents, ...recorded].flatMap(({ filing }) => (filing.rows.length > 0 ? [filing.policy] : [])),
  );
  const counted = parents.filter(({ filing }) => policies.has(filing.policy));
  const recordedOf = indexBy(recorded, ({ filing }) => filing.policy);

  const templates = new Map<number, Template>();
  const versions = 'SELECT name, severity, array_agg(id) AS ids FROM policies GROUP BY name, severity';
  for (const { ids, ...template } of await selectRows(client, templateRow, versions))
    for (const id of ids) templates.set(id, template);

  const stored = await selectRows(client, z.object({ name: z.string() }), 'SELECT name FROM clusters');
  const named = new Set(filter.clusters);
  const clusters = [...new Set([...stored.map(({ name }) => name), ...(await periods.clusters())])].filter(
    (name) => visibility?.cluster(name) !== false && (named.size === 0 || named.has(name)),
  );
  return {
    clusters: clusters.sort(),
    parents: new Map(counted.map(({ id, filing }) => [id, filing])),
    parentIds: counted.length < allParents.length ? counted.map(({ id }) => id) : null,
    templates,
    filings: new Map([...policies].map((policy) => [policy, recordedOf(policy)])),
  };
}
