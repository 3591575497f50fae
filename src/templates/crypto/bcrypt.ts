import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';

export const BCRYPT_SALT_BYTES = 16;
export const BCRYPT_MAX_PASSWORD_BYTES = 72;

/**
 * Source text, since a file would have one name when compiled and another when not. It suits both module
 * systems. The version and cost are those of Go's defaults.
 */
const WORKER = `
import('node:worker_threads').then(async ({ parentPort, workerData: { library, password, salt } }) => {
  const bcrypt = (await import('node:module')).createRequire(library)(library);
  parentPort.postMessage(bcrypt.hashSync(password, '$2a$10$' + bcrypt.encodeBase64(salt, salt.length)));
});`;

/** bcryptjs is plain JavaScript, so it gets a thread, which ends with the hash. */
export async function bcryptHash(password: string, salt: Uint8Array): Promise<string> {
  const library = createRequire(import.meta.url).resolve('bcryptjs');
  const workerData = { library, password, salt: [...salt] };
  const message: unknown[] = await once(
    new Worker(WORKER, { eval: true, execArgv: [], workerData }),
    'message',
  );
  return String(message[0]);
}
