import { messageOf } from '../api/errors.js';
import { sleep, systemClock } from '../runtime/clock.js';
import { deferred } from '../runtime/deferred.js';
import { ReconnectBackoff } from '../runtime/reconnect-backoff.js';
import { isAborted, sharedAbortController, whenAborted, withChildAbort } from '../runtime/signals.js';
import { Tasks } from '../runtime/tasks.js';
import type { OperatorSetting } from './hub-connection.js';
import type { Ending, Operator } from './running-operator.js';

const MAX_BACKOFF_MS = 5000;

/** An operator with one set of caches, which a restore of the hub makes worthless. */
export interface OperatorRun extends Operator {
  /** Resolves to the evidence of a restore. By then it sends no more requests but those for its Lease. */
  readonly restored: Promise<string>;
}

/**
 * Replaces the run whenever the hub has been restored. Plans, holds, rollouts and renders all remember versions
 * and generations that the hub may now give out again, so nothing is kept but what survives any restart.
 */
export async function restartAfterRestores(
  setting: OperatorSetting,
  start: (setting: OperatorSetting) => Promise<OperatorRun>,
): Promise<Operator> {
  const { log, clock = systemClock } = setting;
  const [stopping, tasks, ended] = [sharedAbortController(), new Tasks(log), deferred<Ending>()];
  const { signal } = stopping;
  let run = await start(setting);

  const startAgain = async (): Promise<OperatorRun | undefined> => {
    const backoff = new ReconnectBackoff(MAX_BACKOFF_MS);
    while (!signal.aborted) {
      try {
        return await start({ ...setting, signal });
      } catch (error) {
        if (!isAborted(signal))
          log.error({ error: messageOf(error) }, 'Cannot start on the restored hub; trying again');
        await sleep(clock, backoff.next(clock.monotonic()), signal);
      }
    }
    return undefined;
  };
  const supervise = async (): Promise<void> => {
    while (!signal.aborted) {
      const evidence = await withChildAbort(signal, (waiting) =>
        Promise.race([run.restored, run.ended.then(ended.resolve), whenAborted(waiting.signal)]),
      );
      if (evidence === undefined) return;
      log.warn({ evidence }, 'The hub seems to have been restored from a backup; listing everything again');
      await run
        .stop()
        .catch((error: unknown) => log.error({ error: messageOf(error) }, 'A part did not stop cleanly'));
      run = (await startAgain()) ?? run;
    }
  };
  tasks.add(supervise());

  return {
    get metrics() {
      return run.metrics;
    },
    get metricsPort() {
      return run.metricsPort;
    },
    get historyApiPort() {
      return run.historyApiPort;
    },
    get dashboardPort() {
      return run.dashboardPort;
    },
    ended: ended.promise,
    footprint: () => run.footprint(),
    stop: async () => {
      stopping.abort();
      await Promise.all([run.stop(), tasks.settled()]);
      // A start that was under way may have finished meanwhile.
      await run.stop();
    },
  };
}
