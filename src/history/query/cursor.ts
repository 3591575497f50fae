import type { ClientBase } from 'pg';
import Cursor from 'pg-cursor';

const BATCH_ROWS = 500;

/** The next batch is fetched only when it is asked for. The cursor is closed when the consumer stops. */
export async function* readInBatches(
  client: ClientBase,
  text: string,
  values: unknown[],
): AsyncGenerator<unknown[]> {
  const cursor = client.query(new Cursor<unknown>(text, values));
  const failed = new Promise<unknown>((resolve) => cursor.on('error', resolve));
  try {
    for (let rows = await cursor.read(BATCH_ROWS); rows.length > 0; rows = await cursor.read(BATCH_ROWS))
      yield rows;
  } finally {
    // On a broken connection, closing waits for an answer that never comes.
    await Promise.race([failed, cursor.close()]);
  }
}
