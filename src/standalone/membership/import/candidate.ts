import { stringAt, type JsonObject } from '../../../api/json.js';
import type { StringMap } from '../../../api/object.js';
import { decode, type StoredKubeconfig } from '../../sync-target/stored-kubeconfig.js';

export type Tool = 'cluster-api' | 'argocd';

/** Why a cluster is not joined. A skip is expected, and a failure is not. The reason quotes no secret. */
export interface Refusal {
  readonly kind: 'skipped' | 'failed';
  readonly reason: string;
}

export type Access = { readonly kind: 'usable'; readonly kubeconfig: StoredKubeconfig } | Refusal;

/** A cluster as another tool knows it. */
export interface Candidate {
  readonly tool: Tool;
  /** The namespace and name of its Secret. */
  readonly source: string;
  /** The tool's name for it, which may be any text. */
  readonly name: string;
  readonly labels: StringMap;
  readonly access: Access;
}

export const skipped = (reason: string): Refusal => ({ kind: 'skipped', reason });
export const failed = (reason: string): Refusal => ({ kind: 'failed', reason });

const JOIN_BY_HAND = 'Join it with "cluster join" and a kubeconfig of your own.';

/** For a credential that is not in the Secret itself. `field` is the one that says so. */
export function needsMore(what: 'a credential plug-in' | 'a file or another user', field: string): Refusal {
  return skipped(`It needs ${what} (${field}), which an import never uses. ${JOIN_BY_HAND}`);
}

export const NO_CREDENTIAL = skipped(`It has neither a token nor a client certificate. ${JOIN_BY_HAND}`);

export function textAt(secret: JsonObject, key: string): string | undefined {
  return decode(stringAt(secret, 'data', key));
}
