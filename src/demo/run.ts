import { startEmbeddedPostgres } from '../sandbox/embedded-postgres.js';
import { startHub } from '../sandbox/hub.js';
import { startOperatorProcess } from '../sandbox/operator-process.js';
import { Teardown } from '../runtime/teardown.js';
import { findServerBinaries } from '../sandbox/tools/server-binaries.js';
import { Printer } from './printer.js';
import type { Stage, Step } from './stage.js';
import { editInput } from './steps/edit-input.js';
import { keepRunning } from './steps/keep-running.js';
import { placePolicy } from './steps/place-policy.js';
import { recordHistory } from './steps/record-history.js';
import { rotateKey } from './steps/rotate-key.js';

export interface DemoOptions {
  /** Stay up after the last step, until `signal` aborts. */
  readonly keep: boolean;
  readonly signal: AbortSignal;
}

const STEPS: readonly Step[] = [placePolicy, editInput, rotateKey, recordHistory];

/** Resolves, also when it is interrupted, once every process and file of the demo is gone. */
export async function runDemo(options: DemoOptions): Promise<void> {
  const print = new Printer(process.stdout);
  const teardown = new Teardown();
  try {
    await perform(options, print, teardown);
  } catch (error) {
    if (!options.signal.aborted) throw error;
  } finally {
    await teardown.run();
  }
  print.heading(`${options.signal.aborted ? 'Stopped' : 'Done'}. The hub and its files are gone.`);
  const command = process.env.npm_lifecycle_event === 'demo' ? 'npm run demo --' : 'policy-propagator demo';
  if (!options.keep) print.say(`To explore it with kubectl and psql, run: ${command} --keep`);
}

async function perform({ keep, signal }: DemoOptions, print: Printer, teardown: Teardown): Promise<void> {
  print.step('Start a local hub');
  const binaries = await findServerBinaries({ signal, progress: (message) => print.say(message) });
  const hub = await startHub({ binaries, signal });
  teardown.add(hub.stop);
  print.confirm(`etcd and kube-apiserver are serving ${hub.server}, with the CRDs installed.`);
  const { url: databaseUrl } = teardown.own(await startEmbeddedPostgres());
  print.confirm('An embedded PostgreSQL (PGlite) is serving the history database, from memory.');
  const args = [`--database-url=${databaseUrl}`];
  const operator = await startOperatorProcess({ kubeconfigPath: hub.kubeconfigPath, args, signal });
  teardown.add(operator.stop);
  print.confirm('The operator is ready.');

  const stage: Stage = { hub, operator, databaseUrl, print, signal };
  for (const step of STEPS) await step(stage);
  if (keep) await keepRunning(stage, binaries.kubectl);
}
