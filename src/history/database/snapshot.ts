import type { ClientBase } from 'pg';

/** Compiling the readers' statements costs more than it saves. */
export const BEGIN_SNAPSHOT = 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off';

/** If it fails the connection is gone, and the transaction with it. */
export async function endSnapshot(client: ClientBase): Promise<void> {
  await client.query('ROLLBACK').catch(() => undefined);
}

/**
 * All of the work sees one state, so that a total agrees with its page, and a message with the spec that tells its
 * secrets. The client must not be in a transaction.
 */
export async function inSnapshot<T>(client: ClientBase, work: () => Promise<T>): Promise<T> {
  await client.query(BEGIN_SNAPSHOT);
  try {
    return await work();
  } finally {
    await endSnapshot(client);
  }
}
