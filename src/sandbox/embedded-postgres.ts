import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { PGlite } from '@electric-sql/pglite';
import { LOOPBACK } from './loopback.js';
import { SharedSession } from './postgres/shared-session.js';

export interface EmbeddedPostgres {
  /** Of its only database. The password is not checked. */
  readonly url: string;
  /** Safe to repeat. */
  readonly stop: () => Promise<void>;
}

/**
 * Serves PGlite, in this process's memory, on loopback. Connections take turns, a transaction at a time,
 * and share one session's settings and prepared statements.
 */
export async function startEmbeddedPostgres(): Promise<EmbeddedPostgres> {
  const database = await PGlite.create();
  const session = new SharedSession(database);
  const connections = new Map<Socket, Promise<unknown>>();
  const server = createServer({ noDelay: true }, (socket) => {
    // A failure ends that connection alone, which is how its client learns of it.
    socket.on('error', () => undefined);
    const forget = (): boolean => connections.delete(socket);
    connections.set(socket, session.serve(socket).then(forget, forget));
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  const address = server.address();
  if (address === null || typeof address === 'string') throw new Error('Expected a TCP address.');

  let stopped: Promise<void> | undefined;
  const stop = async (): Promise<void> => {
    server.close();
    for (const socket of connections.keys()) socket.destroy();
    await Promise.all(connections.values());
    await database.close();
  };
  return {
    url: `postgres://postgres:postgres@${LOOPBACK}:${address.port}/postgres?sslmode=disable`,
    stop: () => (stopped ??= stop()),
  };
}
