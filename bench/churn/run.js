import { setTimeout as delay } from 'node:timers/promises';
import { lastLines } from '../../dist/sandbox/launch.js';
import { startOperatorProcess } from '../../dist/sandbox/operator-process.js';
import { createProbe } from '../probe/probe.js';
import { Churn } from './operations.js';
import { printMinute } from './report.js';

const STEP_MS = 1000;
const SAMPLE_MS = 5000;
const NOT_FOUND = 404;
/** These write to what the operator makes, which a cluster that has just joined may still lack. */
const MAY_BE_EARLY = new Set(['reports', 'key rotations']);

/** Resolves to the memory samples, and the number of operations done by name. */
export async function runChurn({ hub, workload, watch, teardown }, minutes) {
  const probe = createProbe(hub, '--expose-gc');
  const operator = teardown.own(
    await startOperatorProcess({ kubeconfigPath: hub.kubeconfigPath, env: probe.env }),
  );
  const churn = new Churn(hub.client, workload);
  await watch.written(workload.replicas, () => churn.setUp());

  const samples = [];
  const done = new Map();
  const start = performance.now();
  const elapsed = () => performance.now() - start;
  for (let step = 0, printed = 0; printed < minutes; step++) {
    const pause = delay(STEP_MS);
    if (!operator.isRunning()) throw new Error(`The operator ended unexpectedly:\n${lastLines(operator)}`);
    const [name, act] = churn.round[step % churn.round.length];
    try {
      await act();
      done.set(name, (done.get(name) ?? 0) + 1);
    } catch (error) {
      if (error.status !== NOT_FOUND || !MAY_BE_EARLY.has(name)) throw error;
    }
    if (elapsed() >= samples.length * SAMPLE_MS) {
      const minute = elapsed() / 60_000;
      samples.push({ minute, ...(await probe.read(operator)) });
      if (minute >= printed + 1) printMinute(++printed, samples, done);
    }
    await pause;
  }
  return { samples, done };
}
