import { UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { versionOf } from '../../api/object.js';
import { POLICY_ROLLOUTS } from '../../api/resources.js';
import { parseRollout, type Rollout } from '../../api/rollout.js';
import {
  isObserved,
  lagsBehind,
  type Generations,
  type ObservedRollout,
} from '../../inspect/rollout/observed-rollout.js';
import type { KubeClient } from '../../kube/client.js';
import { hasStatus } from '../../kube/errors.js';
import { byName } from '../../kube/paths.js';
import { Reflector } from '../../runtime/cache/reflector.js';
import { systemClock as clock } from '../../runtime/clock.js';
import { createLogger } from '../../runtime/logger.js';
import { Metrics } from '../../runtime/metrics/metrics.js';
import { withChildAbort } from '../../runtime/signals.js';
import { plainText } from '../terminal.js';

const MAX_BACKOFF_MS = 5000;

interface Following {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
  readonly generations: Generations;
  readonly revision?: number;
  /** In milliseconds. Zero is no limit. */
  readonly timeout?: number;
  /** Takes the place of `hasEnded`. */
  readonly until?: (rollout: ObservedRollout) => boolean;
  readonly onChange: (rollout: ObservedRollout) => void;
}

export function hasEnded(rollout: ObservedRollout, leastRevision = 0): boolean {
  const { phase, revision } = rollout.status;
  if (!isObserved(rollout)) return false;
  return (
    phase === 'Invalid' ||
    (revision >= leastRevision && (phase === 'Complete' || phase === 'Halted' || phase === 'RolledBack'))
  );
}

/** Resolves to the last state seen, once the rollout has ended, the time is up or the signal has aborted. */
export function follow(first: Rollout, following: Following): Promise<ObservedRollout> {
  const { client, signal, generations, revision, timeout, onChange } = following;
  const { until = (rollout: ObservedRollout) => hasEnded(rollout, revision) } = following;
  const { namespace, name, uid } = first;
  return withChildAbort(signal, async (watch) => {
    const seen: { last: ObservedRollout; failure?: Error; lost?: boolean } = {
      last: { ...first, lags: true },
    };
    const fail = (failure: Error): void => {
      seen.failure = failure;
      watch.abort();
    };
    const show = (rollout: Rollout): void => {
      // Once it has caught up it stays so, even if a policy is then deleted or made anew.
      seen.last = { ...rollout, lags: seen.last.lags && lagsBehind(rollout, generations) };
      onChange(seen.last);
      if (until(seen.last)) watch.abort();
    };
    const take = (object: JsonObject | undefined): void => {
      if (watch.signal.aborted) return;
      if (object && versionOf(object).uid === uid) show(parseRollout(object));
      else fail(new UserError(`The rollout ${name} was deleted.`));
    };
    const onHealth = (failure: Error | undefined): void => {
      if (hasStatus(failure, 401, 403, 404)) {
        fail(failure);
        return;
      }
      if (failure && !seen.lost)
        process.stderr.write(`Lost the hub, and trying again: ${plainText(failure.message)}\n`);
      seen.lost = failure !== undefined;
    };
    const reflector = new Reflector(
      { clock, log: createLogger({ level: 'error', encoder: 'console' }), metrics: new Metrics() },
      {
        client,
        resource: POLICY_ROLLOUTS,
        namespace,
        fieldSelector: byName(name),
        maxBackoffMs: MAX_BACKOFF_MS,
        onHealth,
      },
      {
        async replace(pages) {
          let resourceVersion = '';
          let found: JsonObject | undefined;
          for await (const page of pages) {
            resourceVersion ||= page.resourceVersion;
            found ??= page.items[0];
          }
          take(found);
          return resourceVersion;
        },
        apply({ type, object }) {
          if (type !== 'BOOKMARK') take(type === 'DELETED' ? undefined : object);
        },
      },
    );
    show(first);
    const timer = timeout ? clock.after(timeout, () => watch.abort()) : undefined;
    await reflector.run(watch.signal).finally(() => timer?.cancel());
    if (seen.failure) throw seen.failure;
    return seen.last;
  });
}
