import type { IsConfirmed } from '../hub/confirmation.js';
import type { InformerGroup } from '../runtime/cache/informer-group.js';
import type { Controllers, RunningController } from './controllers.js';
import type { ConnectedHub } from './hub-connection.js';
import type { OperatorOptions } from './options.js';

interface Standalone {
  /** For the leader to call, once the caches are whole. */
  readonly start: (leading: ConnectedHub, core: Controllers) => Readonly<Record<string, RunningController>>;
  readonly isConfirmed: IsConfirmed;
}

/** Adds the caches of standalone mode, whose code is loaded only where it is on. It is shard 0's work. */
export async function watchStandalone(
  { client, cache }: ConnectedHub,
  informers: InformerGroup,
  { standalone, templates }: OperatorOptions,
): Promise<Standalone | undefined> {
  if (!standalone || !cache.ownsHubWork) return undefined;
  const [
    { Scheduler, watchScheduling },
    { SyncTargetController, watchSyncTargets },
    { builtInProviders },
    { findUndelivered },
    { otherNamesIn },
  ] = await Promise.all([
    import('../standalone/scheduler/scheduler.js'),
    import('../standalone/sync-target/controller.js'),
    import('../standalone/providers/built-in.js'),
    import('../standalone/undelivered/find.js'),
    import('../standalone/sync-target/cache.js'),
  ]);
  const { namespace, pruneDelayMs } = standalone;
  const scheduling = watchScheduling(client, informers);
  const targets = watchSyncTargets(client, informers, namespace);
  const providers = [...(standalone.providers ?? []), ...builtInProviders(templates)];
  let syncTargets: InstanceType<typeof SyncTargetController> | undefined;
  const start: Standalone['start'] = (leading, { roots, replicas }) => {
    const scheduler = new Scheduler(leading, scheduling);
    syncTargets = new SyncTargetController(leading, targets, {
      namespace,
      providers,
      pruneDelayMs,
      undelivered: (cluster) =>
        findUndelivered(
          cache,
          { plans: roots.plans, isBehind: (key) => replicas.isBehind(key) },
          cluster,
          otherNamesIn(targets, cluster),
        ),
    });
    return { scheduler, syncTargets };
  };
  return { start, isConfirmed: (replica) => syncTargets?.isConfirmed(replica) ?? false };
}
