import pg, { type ClientBase } from 'pg';
import Cursor from 'pg-cursor';
import { deferred } from '../../runtime/deferred.js';

const BATCH_ROWS = 500;
/** Generous, since the first batch may have to wait for a sort of the whole table. */
const ANSWER_MS = 300_000;

/** Cuts a connection that has hung, which fails whatever waits for it. */
function inTime<T>(client: ClientBase, answer: Promise<T>): Promise<T> {
  const timer = setTimeout(() => {
    if (client instanceof pg.Client)
      client.connection.stream.destroy(new Error('the database stopped answering'));
  }, ANSWER_MS);
  return answer.finally(() => clearTimeout(timer));
}

/** The next batch is fetched only when it is asked for. The cursor is closed when the consumer stops. */
export async function* readInBatches(
  client: ClientBase,
  text: string,
  values: unknown[],
): AsyncGenerator<unknown[]> {
  const cursor = client.query(new Cursor<unknown>(text, values));
  // A client's `query_timeout` runs until this is called, and would cut off a long report.
  if ('callback' in cursor && typeof cursor.callback === 'function')
    Reflect.apply(cursor.callback, cursor, []);
  const failed = deferred();
  const onFailure = (): void => failed.resolve();
  // Once a cursor is closing, only the client hears of a broken connection.
  cursor.on('error', onFailure);
  client.on('error', onFailure).on('end', onFailure);
  const read = (): Promise<unknown[]> => inTime(client, cursor.read(BATCH_ROWS));
  try {
    for (let rows = await read(); rows.length > 0; rows = await read()) yield rows;
  } finally {
    // On a broken connection, closing waits for an answer that never comes.
    await inTime(client, Promise.race([failed.promise, cursor.close()]));
    client.off('error', onFailure).off('end', onFailure);
  }
}
