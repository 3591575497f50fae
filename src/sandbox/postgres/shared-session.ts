import type { Socket } from 'node:net';
import type { PGlite } from '@electric-sql/pglite';
import { MESSAGE, specialRequest, splitMessages, SYNC } from './wire.js';

const IDLE = 0x49;

/**
 * PGlite has a single session. A connection keeps it from a statement's first message until it is idle
 * outside a transaction. PGlite's own socket server takes turns by message, which binds one connection's
 * parameters to another's statement.
 */
export class SharedSession {
  readonly #database: PGlite;
  #lastTurn: Promise<void> = Promise.resolve();

  constructor(database: PGlite) {
    this.#database = database;
  }

  /** Resolves once the client has gone and its open transaction, if any, is rolled back. */
  async serve(socket: Socket): Promise<void> {
    let endTurn: (() => void) | undefined;
    let failed = false;
    try {
      for await (const message of messagesFrom(socket)) {
        const [type] = message;
        const request = specialRequest(message);
        if (type === MESSAGE.terminate || request === 'cancel') break;
        if (request === 'encryption') socket.write('N');
        // After an error, a server ignores all up to the next Sync, and only then says that it is ready.
        if (request || (failed && type !== MESSAGE.sync)) continue;

        endTurn ??= await this.#takeTurn();
        const replies = await this.#exchange(message);
        const completes = type === MESSAGE.startup || type === MESSAGE.query || type === MESSAGE.sync;
        failed = !completes && replies.some(([reply]) => reply === MESSAGE.error);
        const ready = completes ? replies.findLast(([reply]) => reply === MESSAGE.ready) : undefined;
        socket.write(Buffer.concat(replies.filter((reply) => reply[0] !== MESSAGE.ready || reply === ready)));
        if (ready?.[5] === IDLE) {
          endTurn();
          endTurn = undefined;
        }
      }
    } finally {
      socket.destroy();
      if (endTurn) await this.#rollBack().finally(endTurn);
    }
  }

  async #takeTurn(): Promise<() => void> {
    const previous = this.#lastTurn;
    let end: () => void = () => undefined;
    this.#lastTurn = new Promise((resolve) => (end = resolve));
    await previous;
    return end;
  }

  async #exchange(message: Buffer): Promise<Buffer[]> {
    const chunks: Buffer[] = [];
    await this.#database.execProtocolRawStream(new Uint8Array(message), {
      onRawData: (data) => chunks.push(Buffer.from(data)),
    });
    return splitMessages(Buffer.concat(chunks)).messages;
  }

  async #rollBack(): Promise<void> {
    await this.#exchange(SYNC);
    await this.#database.exec('ROLLBACK');
  }
}

async function* messagesFrom(socket: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let pending: Buffer = Buffer.alloc(0);
  for await (const chunk of socket) {
    const { messages, rest } = splitMessages(Buffer.concat([pending, chunk]));
    pending = rest;
    yield* messages;
  }
}
