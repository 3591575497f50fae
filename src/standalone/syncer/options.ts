import type { KubeClient } from '../../kube/client.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Provider } from '../providers/provider.js';

export interface SyncerOptions {
  readonly runtime: Runtime;
  /** The cluster's name, which is also its namespace on the hub. */
  readonly cluster: string;
  /** Used only within that namespace. */
  readonly hub: KubeClient;
  readonly member: KubeClient;
  /** The first that handles a template's kind gets it. What none handles is passed through to the member. */
  readonly providers: readonly Provider[];
  /** Told when `apis` has changed. */
  readonly onApis?: () => void;
}

/** A kind that this cluster's policies use. It is `Pending` until the member has said whether it serves it. */
export type NeededApi = Readonly<{
  apiVersion: string;
  kind: string;
  state: 'Pending' | 'Accepted' | 'Incompatible';
}>;

/** `undefined` for a kind that is passed through. */
export function providerFor(
  { providers }: SyncerOptions,
  { apiVersion = '', kind = '' }: { readonly apiVersion?: string; readonly kind?: string },
): Provider | undefined {
  return providers.find((provider) => provider.handles(apiVersion, kind));
}
