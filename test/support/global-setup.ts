import { findServerBinaries } from '../../src/sandbox/tools/server-binaries.js';

/** Installs the server binaries once, so that no test file spends its time limit on a download. */
export async function setup() {
  await findServerBinaries();
}
