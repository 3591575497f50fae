import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { LOOPBACK } from '../../dist/sandbox/loopback.js';

/** Passes connections on to a local server until `hang`. From then on it accepts them, and answers none. */
export async function startHangingProxy(serverUrl) {
  const sockets = new Set();
  let isHung = false;
  const keep = (socket) => {
    sockets.add(socket);
    return socket.on('error', () => socket.destroy()).on('close', () => sockets.delete(socket));
  };
  const listener = createServer({ noDelay: true }, (client) => {
    keep(client);
    if (isHung) return void client.resume();
    const server = keep(connect({ host: LOOPBACK, port: Number(new URL(serverUrl).port), noDelay: true }));
    client.pipe(server).pipe(client);
    client.on('close', () => server.destroy());
  });
  await once(listener.listen(0, LOOPBACK), 'listening');
  return {
    url: `https://${LOOPBACK}:${listener.address().port}`,
    hang() {
      isHung = true;
      for (const socket of sockets) socket.unpipe().resume();
    },
    async stop() {
      for (const socket of sockets) socket.destroy();
      await once(listener.close(), 'close');
    },
  };
}
