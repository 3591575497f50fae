import type { KubeClient } from '../../kube/client.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Provider, Want } from '../providers/provider.js';
import type { TakeTurn } from './start-turns.js';

export const DEFAULT_PRUNE_DELAY_MS = 15_000;

/** The claims of one cluster's ManagedCluster. */
export interface ClaimSource {
  /** Rejects while they are not known. */
  read(signal: AbortSignal): Promise<ReadonlyMap<string, string>>;
  /** Calls the listener when they may have changed, and returns the way to stop that. */
  subscribe(listener: () => void): () => void;
}

/** A policy that is placed on the cluster, whose replica there is missing or may be out of date. */
export interface UndeliveredPolicy {
  readonly replica: string;
  readonly wants: readonly Want[];
  /** Its rollout has rolled it back, so what its own replica has given up is meant to go. */
  readonly isRolledBack?: boolean;
}

export interface SyncerOptions {
  readonly runtime: Runtime;
  /** The cluster's name, which is also its namespace on the hub. */
  readonly cluster: string;
  /** Used only within that namespace. */
  readonly hub: KubeClient;
  readonly member: KubeClient;
  /** The first that handles a template's kind gets it. What none handles is passed through to the member. */
  readonly providers: readonly Provider[];
  /** How long an object must have been unwanted before it is pruned. */
  readonly pruneDelayMs?: number;
  readonly claims?: ClaimSource;
  /** Asked before anything is pruned. It rejects if the hub cannot tell. */
  readonly undelivered?: (signal: AbortSignal) => Promise<readonly UndeliveredPolicy[]>;
  /** Awaited before the first pass over the replicas. Verdicts stand meanwhile, for a few minutes at most. */
  readonly takeTurn?: TakeTurn;
  /** Told when `apis` has changed. */
  readonly onApis?: () => void;
}

/** A kind that this cluster's policies use. It is `Pending` until the member has said whether it serves it. */
export type NeededApi = Readonly<{
  apiVersion: string;
  kind: string;
  state: 'Pending' | 'Accepted' | 'Incompatible';
}>;

export function pruneDelayOf({ pruneDelayMs = DEFAULT_PRUNE_DELAY_MS }: SyncerOptions): number {
  return pruneDelayMs;
}

interface Kind {
  readonly apiVersion?: string;
  readonly kind?: string;
}

/** `undefined` for a kind that may be passed through. */
export function providerFor(
  { providers }: Pick<SyncerOptions, 'providers'>,
  { apiVersion = '', kind = '' }: Kind,
): Provider | undefined {
  const provider = providers.find((candidate) => candidate.handles(apiVersion, kind));
  return provider?.unlessServed ? undefined : provider;
}

/** The provider that takes over where the member does not serve a kind that would be passed through. */
export function fallbackFor(
  { providers }: Pick<SyncerOptions, 'providers'>,
  { apiVersion = '', kind = '' }: Kind,
): Provider | undefined {
  return providers.find((candidate) => candidate.unlessServed && candidate.handles(apiVersion, kind));
}
