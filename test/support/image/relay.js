// Passes connections on. The argument is a JSON list of { listen, connect }, each with the options of node:net.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

for (const route of JSON.parse(process.argv[2])) {
  const server = createServer({ allowHalfOpen: true }, (client) => {
    // A failure on either side closes both, which is all that the peers need to know.
    pipeline(client, connect({ ...route.connect, allowHalfOpen: true }), client, () => undefined);
  });
  await once(server.listen(route.listen), 'listening');
}
console.log(`Relaying as process ${process.pid}.`);
