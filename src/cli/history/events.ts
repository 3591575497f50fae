import { setTimeout as delay } from 'node:timers/promises';
import type pg from 'pg';
import { z } from 'zod';
import { messageOf } from '../../api/errors.js';
import { bigintColumn, selectRows } from '../../history/database/rows.js';
import type { DatabaseSettings } from '../../history/database/settings.js';
import { isStorableTime } from '../../history/micros.js';
import { streamEvents, type StoredEvent } from '../../history/query/events.js';
import type { Field } from '../../history/query/fields.js';
import type { EventQuery } from '../../history/query/query.js';
import { withConnection } from './database.js';
import { limitOf, type HistoryFlags } from './flags.js';
import type { Batches } from './formats.js';

const POLL_MS = 500;

export interface Reading {
  readonly settings: DatabaseSettings;
  readonly flags: HistoryFlags;
  readonly signal: AbortSignal;
  /** Says something beside the events. */
  readonly note: (message: string) => void;
}

function queryOf({
  cluster,
  policy,
  template,
  compliance,
  since,
  until,
  includeSpec,
}: HistoryFlags): EventQuery {
  const filters: [Field, readonly string[]][] = [
    ['cluster.name', cluster],
    ['parent_policy.namespace', policy?.namespace === undefined ? [] : [policy.namespace]],
    ['parent_policy.name', policy ? [policy.name] : []],
    ['policy.name', template],
    ['event.compliance', compliance ?? []],
  ];
  return {
    filters: new Map(filters.filter(([, values]) => values.length > 0)),
    // `--since` includes its moment, so that adjoining periods miss nothing.
    after: since !== undefined && isStorableTime(since - 1n) ? since - 1n : undefined,
    before: until,
    sort: ['event.timestamp', 'id'],
    direction: 'asc',
    page: 1,
    includeSpec,
  };
}

async function newestId(client: pg.Client): Promise<bigint> {
  const sql = 'SELECT coalesce(max(id), 0)::bigint AS id FROM compliance_events';
  const [row] = await selectRows(client, z.object({ id: bigintColumn }), sql);
  return row?.id ?? 0n;
}

async function* pastEvents(client: pg.Client, query: EventQuery, { flags, note }: Reading): Batches {
  const limit = limitOf(flags);
  if (limit === undefined) {
    yield* streamEvents(client, query, 'all');
    return;
  }
  const newest: StoredEvent[] = [];
  for await (const events of streamEvents(client, { ...query, direction: 'desc', perPage: limit + 1 }, 'all'))
    newest.push(...events);
  if (newest.length > limit && flags.limit === undefined)
    note(`Showing the newest ${limit} events. For more, use --since or --limit.`);
  if (newest.length > 0) yield newest.slice(0, limit).reverse();
}

/** Ids are committed in order, so the last id seen says what is new, whatever the events' own times. */
async function* follow(query: EventQuery, start: bigint, reading: Reading): Batches {
  const { signal, note } = reading;
  let after = start;
  let lost = false;
  async function* poll(client: pg.Client): Batches {
    while (true) {
      const through = await newestId(client);
      if (lost) note('Connected again.');
      lost = false;
      if (through < after) note('The database has gone back to an earlier state. Following from there.');
      if (through > after) {
        for await (const events of streamEvents(
          client,
          { ...query, sort: ['id'], ids: { after, through } },
          'all',
        )) {
          after = events.at(-1)?.id ?? after;
          yield events;
        }
      }
      after = through;
      await delay(POLL_MS, undefined, { signal });
    }
  }
  const failed = (error: unknown): void => {
    signal.throwIfAborted();
    if (!lost) note(`Lost the database (${messageOf(error)}). Trying again.`);
    lost = true;
  };
  while (true) {
    try {
      yield* withConnection(reading, poll);
    } catch (error) {
      failed(error);
      await delay(POLL_MS, undefined, { signal });
    }
  }
}

/** The events that the flags ask for, oldest first, and with `--follow` the new ones as they are stored. */
export async function* readEvents(reading: Reading): Batches {
  const query = queryOf(reading.flags);
  let through = 0n;
  let found = 0;
  yield* withConnection(reading, async function* (client) {
    through = await newestId(client);
    for await (const events of pastEvents(client, { ...query, ids: { through } }, reading)) {
      found += events.length;
      yield events;
    }
  });
  if (found === 0) reading.note(reading.flags.follow ? 'No events match yet.' : 'No events match.');
  if (reading.flags.follow) yield* follow(query, through, reading);
}
