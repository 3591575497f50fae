import { setMaxListeners } from 'node:events';
import { NAMESPACES } from '../../api/resources.js';
import { USUAL_NAMESPACE } from '../../api/well-known.js';
import { Teardown } from '../../runtime/teardown.js';
import { startEmbeddedPostgres } from '../embedded-postgres.js';
import { startHub, type Hub } from '../hub.js';
import { startMember } from '../member.js';
import { startOperatorProcess } from '../operator-process.js';
import { ScratchFolder } from '../scratch-folder.js';
import { findServerBinaries } from '../tools/server-binaries.js';
import { Printer } from './printer.js';
import { writeShellSetup } from './shell-setup.js';
import type { Stage, Step } from './stage.js';
import { editInput } from './steps/edit-input.js';
import { enforcePolicy } from './steps/enforce-policy.js';
import { joinMembers } from './steps/join-members.js';
import { keepRunning } from './steps/keep-running.js';
import { placePolicy } from './steps/place-policy.js';
import { recordHistory } from './steps/record-history.js';
import { repairDrift } from './steps/repair-drift.js';
import { rotateKey } from './steps/rotate-key.js';

interface DemoOptions {
  /** Stay up after the last step, until `signal` aborts. */
  readonly keep: boolean;
  readonly signal: AbortSignal;
}

const STEPS: readonly Step[] = [
  joinMembers,
  placePolicy,
  enforcePolicy,
  repairDrift,
  editInput,
  rotateKey,
  recordHistory,
];

/** Resolves, also when it is interrupted, once every process and file of the demo is gone. */
export async function runDemo(options: DemoOptions): Promise<void> {
  const print = new Printer();
  const teardown = new Teardown();
  try {
    await perform(options, print, teardown);
  } catch (error) {
    if (!options.signal.aborted) throw error;
  } finally {
    await teardown.run();
  }
  print.heading(`${options.signal.aborted ? 'Stopped' : 'Done'}. The clusters and their files are gone.`);
  const command = process.env.npm_lifecycle_event === 'demo' ? 'npm run demo --' : 'policy-propagator demo';
  if (!options.keep) print.say(`To explore them with kubectl and psql, run: ${command} --keep`);
}

async function perform({ keep, signal }: DemoOptions, print: Printer, teardown: Teardown): Promise<void> {
  print.step('Start a hub and two member clusters');
  const binaries = await findServerBinaries({ signal, progress: (message) => print.say(message) });
  const own = async (server: Promise<Hub>): Promise<Hub> => teardown.own(await server);
  // Each request in flight listens to the signal, and Node warns of a leak from the eleventh.
  setMaxListeners(0, signal);
  const options = { binaries, signal };
  const starting = [own(startHub(options)), own(startMember(options)), own(startMember(options))] as const;
  // If one fails, the others must still be owned before the teardown runs.
  await Promise.allSettled(starting);
  const [hub, dublin, toronto] = await Promise.all(starting);
  print.confirm(`The hub's API server is serving ${hub.server}, with the CRDs installed.`);
  print.confirm(`Two more, with nothing installed, are serving ${dublin.server} and ${toronto.server}.`);
  const { url: databaseUrl } = teardown.own(await startEmbeddedPostgres());
  print.confirm('An embedded PostgreSQL (PGlite) is serving the history database, from memory.');

  await hub.client.create(NAMESPACES, { metadata: { name: USUAL_NAMESPACE } }, { signal });
  const args = ['--standalone', `--operator-namespace=${USUAL_NAMESPACE}`, `--database-url=${databaseUrl}`];
  const operator = teardown.own(
    await startOperatorProcess({ kubeconfigPath: hub.kubeconfigPath, args, dashboard: keep, signal }),
  );
  print.confirm('The operator is ready, in standalone mode.');

  const stage: Stage = { hub, members: { dublin, toronto }, operator, databaseUrl, print, signal };
  for (const step of STEPS) await step(stage);
  if (!keep) return;
  const folder = new ScratchFolder();
  try {
    await keepRunning(stage, writeShellSetup(stage, folder, binaries.kubectl));
  } finally {
    folder.remove();
  }
}
