import type { ClientBase } from 'pg';
import { z } from 'zod';
import type { EventCompliance } from '../event.js';
import type { Catalog } from './read-catalog.js';
import type { EventRecord } from './records.js';

const PAGE_EVENTS = 10_000;
/** PostgreSQL counts microseconds from the year 2000. */
const POSTGRES_EPOCH = Date.UTC(2000, 0, 1) * 1000;
const BY_INITIAL = new Map<number | undefined, EventCompliance>(
  (['Compliant', 'NonCompliant', 'Pending', 'Disabled'] as const).map((word) => [word.charCodeAt(0), word]),
);

/**
 * One page of events for each cluster, read from an index alone. Each column comes as one string of binary values,
 * since parsing a row for each event would take most of the report's time. A name can have several cluster rows.
 */
const PAGES = `
SELECT page.* FROM unnest($1::text[]) WITH ORDINALITY AS wanted (name, position), LATERAL (
  SELECT string_agg(timestamp_send(timestamp), '') AS times, string_agg(int8send(id), '') AS ids,
    string_agg(int4send(coalesce(parent_policy_id, 0)), '') AS parents, string_agg(int4send(policy_id), '') AS templates,
    string_agg(charsend(compliance::"char"), '') AS initials, max(timestamp)::text AS last
  FROM (
    SELECT e.* FROM clusters c, LATERAL (
      SELECT timestamp, id, parent_policy_id, policy_id, compliance FROM compliance_events
      WHERE cluster_id = c.id AND (timestamp, id) > ($2::timestamp, $3::bigint)
        AND ($4::integer[] IS NULL OR parent_policy_id = ANY ($4))
      ORDER BY timestamp, id LIMIT ${PAGE_EVENTS}
    ) e WHERE c.name = wanted.name ORDER BY timestamp, id LIMIT ${PAGE_EVENTS}
  ) events
) page ORDER BY position`;

const column = z
  .instanceof(Buffer)
  .nullable()
  .transform((bytes) => bytes ?? Buffer.alloc(0));
const pageRow = z.object({
  times: column,
  ids: column,
  parents: column,
  templates: column,
  initials: column,
  last: z.string().nullable(),
});

export type EventPage = Readonly<z.infer<typeof pageRow>>;

const int64At = (bytes: Buffer, index: number): number =>
  bytes.readInt32BE(8 * index) * 2 ** 32 + bytes.readUInt32BE(8 * index + 4);

/** It does without `selectRows`, whose check of a value's depth would visit every byte. */
async function selectPages(client: ClientBase, values: readonly unknown[]): Promise<EventPage[]> {
  return z.array(pageRow).parse((await client.query(PAGES, [...values])).rows);
}

/** A page for each of the clusters, in their order. */
export function readFirstPages(
  client: ClientBase,
  clusters: readonly string[],
  { parentIds }: Catalog,
): Promise<EventPage[]> {
  return selectPages(client, [clusters, '-infinity', 0, parentIds]);
}

/** It is `undefined` after the last page. */
export async function readNextPage(
  client: ClientBase,
  cluster: string,
  { initials, ids, last }: EventPage,
  { parentIds }: Catalog,
): Promise<EventPage | undefined> {
  if (initials.length < PAGE_EVENTS) return undefined;
  const lastId = ids.readBigInt64BE(ids.length - 8);
  return (await selectPages(client, [[cluster], last, lastId, parentIds]))[0];
}

/** Hands over the page's events in order, and gives the number of those that name no root policy. */
export function unpack(page: EventPage, catalog: Catalog, onEvent: (event: EventRecord) => void): number {
  const { times, ids, parents, templates, initials } = page;
  let withoutPolicy = 0;
  for (let index = 0; index < initials.length; index++) {
    const filing = catalog.parents.get(parents.readInt32BE(4 * index));
    const template = catalog.templates.get(templates.readInt32BE(4 * index));
    const compliance = BY_INITIAL.get(initials[index]) ?? 'Pending';
    if (filing && template)
      onEvent({
        time: int64At(times, index) + POSTGRES_EPOCH,
        id: int64At(ids, index),
        filing,
        template,
        compliance,
      });
    else withoutPolicy++;
  }
  return withoutPolicy;
}
