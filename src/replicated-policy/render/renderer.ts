import { randomBytes } from 'node:crypto';
import { withEnforcement } from '../../api/enforcement.js';
import { keyOf } from '../../api/object.js';
import type { Policy } from '../../api/policy.js';
import { MANAGED_CLUSTERS } from '../../api/resources.js';
import type { ClusterKeys } from '../../encryption/cluster-keys.js';
import type { KeyCache } from '../../encryption/key-cache.js';
import type { CachedPolicy } from '../../hub/cached-policy.js';
import type { HubContext } from '../../hub/hub-context.js';
import { recordOnRoot } from '../../hub/root-events.js';
import { awaitsLabels } from '../../placement/overrides/apply-to-targets.js';
import type { PatchReport } from '../../placement/overrides/controller.js';
import type { RootContent } from '../../placement/plan.js';
import { truncateBytes } from '../../runtime/event-recorder.js';
import type { Schedule } from '../../runtime/resumable.js';
import { TimeSlicer } from '../../runtime/time-slicer.js';
import type { TemplateOptions } from '../../templates/environment.js';
import type { LookupListener } from '../../templates/resolvers/changed-source.js';
import { TemplateResolvers, type Resolver } from '../../templates/resolvers/template-resolvers.js';
import type { TokenRefreshConfig } from '../../token/renewal.js';
import { legibilityOf, reencrypted } from '../content.js';
import type { WantedReplica } from '../gate-contract.js';
import { readLiveReplica } from '../live-replica.js';
import { refuse } from '../write/send.js';
import { buildReplica, type Built } from './build.js';
import { CompiledPolicyCache } from './compiled-policy-cache.js';
import { originKeyOf, originOf, recordedOriginOf, recordingReads, type Origin, type Read } from './origin.js';
import type { Deferred } from './render-definitions.js';
import type { RenderPermit } from './render-throttle.js';

/** An object gets no more Events than this at once. */
const MAX_FAILURE_EVENTS = 25;

/** What a root's templates and overrides come to on one cluster. It has no history ids and no bookkeeping. */
export interface Render {
  readonly replica: Policy;
  /** Secret values that stand in the replica in clear. */
  readonly exposedSecrets: readonly string[];
  /** In base64: the key that it is encrypted with, if it uses encryption. */
  readonly key?: string;
  /** Absent where the same inputs always give the same replica. */
  readonly origin?: Origin;
  /** It depends on the cluster's ManagedCluster, and there was none. */
  readonly lacksManagedCluster?: boolean;
}

/** The last render of a replica that drew random values. Where memory is short, only its origin is kept. */
export interface Previous {
  readonly origin: Origin;
  readonly render?: Render;
}

export interface RendererOptions {
  readonly keys: KeyCache;
  readonly templates: TemplateOptions;
  readonly tokens?: TokenRefreshConfig;
  readonly onPatched?: (report: PatchReport) => void;
}

export interface RenderRequest {
  readonly wanted: WantedReplica;
  readonly existing: CachedPolicy | undefined;
  readonly signal: AbortSignal;
  readonly renderPermit: RenderPermit;
}

/** What one run of the templates has taken from outside. */
interface Usage {
  readonly reads: Map<string, Read>;
  resolver?: Resolver;
  key?: string;
  isUnrepeatable?: boolean;
}

/** An Event's note is cut at a kilobyte, and a template error has its cause at the end. */
function keepingCause(message: string): string {
  if (Buffer.byteLength(message) <= 900) return message;
  const tail = Buffer.from(message)
    .subarray(-650)
    .toString()
    .replace(/^\ufffd+/, '');
  return `${truncateBytes(message, 250)}${tail}`;
}

function lacksManagedCluster({ cluster, target }: WantedReplica, { reads }: Usage): boolean {
  const isMissed = ({ query, objects }: Read): boolean =>
    query.kind === MANAGED_CLUSTERS.kind && query.name === cluster && objects.length === 0;
  return awaitsLabels(target) || [...reads.values()].some(isMissed);
}

/** Runs `buildReplica` against the live hub, and follows what each replica's templates have read. */
export class Renderer {
  readonly #hub: HubContext;
  readonly #options: RendererOptions;
  readonly #keys: ClusterKeys;
  readonly #resolvers: TemplateResolvers;
  readonly #slicer = new TimeSlicer();
  readonly #compiledPolicies: CompiledPolicyCache;

  constructor(hub: HubContext, options: RendererOptions, keys: ClusterKeys, onLookupChange: LookupListener) {
    const { runtime, client, cache, metrics } = hub;
    this.#hub = hub;
    this.#options = options;
    this.#keys = keys;
    this.#compiledPolicies = new CompiledPolicyCache(options.templates);
    this.#resolvers = new TemplateResolvers({
      runtime,
      client,
      managedClusters: cache.clusters.store,
      tokens: options.tokens,
      onChange: onLookupChange,
    });
    metrics.countTemplateWatches = () => this.#resolvers.getWatchCount();
  }

  get footprint(): number {
    return this.#resolvers.footprint;
  }

  /**
   * Throws where nothing may be written for now. Random values come from `previous`, or else from the existing
   * replica, if either was rendered from the same inputs. A render that `isRepeat` records no Events again.
   */
  async render(request: RenderRequest, previous: Previous | undefined, isRepeat: boolean): Promise<Render> {
    const { wanted, existing } = request;
    const { content, cluster, target } = wanted;
    const usage: Usage = { reads: new Map() };
    const built = await this.#build(request, usage);
    if (!isRepeat) this.#recordEvents(wanted, built);
    if (built.kind === 'deferred') throw new Error(built.reason);
    const { replica, exposedSecrets, patchFailures } = built;
    if (patchFailures) this.#options.onPatched?.({ content, cluster, target, failures: patchFailures });
    const fresh = {
      replica,
      exposedSecrets,
      key: usage.key,
      lacksManagedCluster: lacksManagedCluster(wanted, usage),
    };
    if (!usage.isUnrepeatable) return fresh;

    const recorded = recordedOriginOf(existing);
    const origin = originOf({ content, target, reads: usage.reads, replica }, previous?.origin ?? recorded);
    if (previous?.render && originKeyOf(previous.origin) === originKeyOf(origin)) return previous.render;
    const render = { ...fresh, origin };
    return originKeyOf(recorded) === originKeyOf(origin) ? this.#adopt(render, request) : render;
  }

  forget(replicaKey: string): void {
    this.#resolvers.removeReplicatedPolicy(replicaKey);
  }

  /** The root version has been replaced or removed. */
  retire(content: RootContent): void {
    this.#compiledPolicies.forget(content);
  }

  /** Also releases the renders that are waiting for a lookup. */
  stop(): Promise<void> {
    return this.#resolvers.waitForShutdown();
  }

  async #build(
    { wanted, existing, signal, renderPermit }: RenderRequest,
    usage: Usage,
  ): Promise<Built | Deferred> {
    const { key, cluster, content, target } = wanted;
    const schedule: Schedule = (run) =>
      this.#slicer.run(() => {
        renderPermit.proceed();
        return run();
      });
    try {
      const compiledPolicy = await this.#compiledPolicies.get(content, schedule, renderPermit.charge);
      if (compiledPolicy.errorMessage !== undefined)
        refuse(this.#hub, content.root, compiledPolicy.errorMessage);
      return await buildReplica(
        compiledPolicy,
        { ...target, cluster, iv: existing?.iv },
        {
          resolver: async () => {
            const resolver = (usage.resolver = await this.#resolvers.getResolver(
              key,
              compiledPolicy.account,
            ));
            return resolver.kind === 'ready'
              ? { kind: 'ready', lookups: recordingReads(resolver.lookups, usage.reads) }
              : resolver;
          },
          key: async () =>
            Buffer.from((usage.key = await this.#keys.obtain(cluster, content.root, signal)), 'base64'),
          now: () => this.#hub.runtime.clock.now(),
          randomBytes,
          schedule,
          onCost: renderPermit.charge,
          onUnrepeatable: () => (usage.isUnrepeatable = true),
        },
      );
    } finally {
      renderPermit.finishBuild();
      if (usage.resolver?.kind === 'ready') usage.resolver.lookups.commit();
      else if (!usage.resolver) this.forget(key);
    }
  }

  /** Takes the existing replica's spec, unless the cluster's keys no longer open it. */
  async #adopt(render: Render, { wanted, existing, signal }: RenderRequest): Promise<Render> {
    const live = existing && (await readLiveReplica(this.#hub, existing, signal));
    if (!live || originKeyOf(recordedOriginOf(live.cached)) !== originKeyOf(render.origin)) return render;
    const replica = { ...render.replica, spec: withEnforcement(live.replica).spec };
    if (render.key === undefined) return { ...render, replica };
    const key = Buffer.from(render.key, 'base64');
    const keys = [key, ...this.#options.keys.keysOf(wanted.cluster)];
    const isLegible = legibilityOf(replica, keys) >= legibilityOf(render.replica, keys);
    return isLegible ? { ...render, replica: reencrypted(replica, keys) } : render;
  }

  #recordEvents({ content: { root }, cluster }: WantedReplica, built: Built | Deferred): void {
    const { events } = this.#hub;
    for (const failure of [...new Set(built.failures)].slice(0, MAX_FAILURE_EVENTS)) {
      const note = `Failed to resolve templates for cluster ${cluster}: ${keepingCause(failure)}`;
      recordOnRoot(events, root, 'Warning', note);
    }
    if (built.kind === 'built' && built.exposedSecrets.length > 0) {
      const note = `Policy ${keyOf(root)} puts Secret data in its replicas unencrypted. Use fromSecret, or pass the value to protect.`;
      recordOnRoot(events, root, 'Warning', note, 'UnencryptedSecretData');
    }
  }
}
