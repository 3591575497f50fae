import { messageOf } from '../../src/api/errors.js';
import { findPostgres } from '../../src/sandbox/tools/postgres-binaries.js';
import { findServerBinaries } from '../../src/sandbox/tools/server-binaries.js';

/** Installs the server binaries once, so that no test file spends its time limit on a download. */
export async function setup() {
  await findServerBinaries();
  try {
    await findPostgres();
  } catch (error) {
    if (process.env.CI === 'true') throw error;
    console.error(
      `${messageOf(error)}\nThe tests use the embedded database, and name those that this leaves out.`,
    );
  }
}
