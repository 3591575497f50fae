import { CLUSTER_ID_CLAIM, VERSION_CLAIM } from '../../api/cluster-claims.js';
import { jsonEqual } from '../../api/json.js';
import { Emitter } from '../../runtime/emitter.js';
import type { ClaimSource } from '../syncer/options.js';
import { mergeClaims } from './claims.js';
import type { Claim, Facts } from './observation.js';

type Reported = Pick<Facts, 'claims' | 'hasClaimObjects'>;

/**
 * The claims of a ManagedCluster that need no ClusterClaim on the member. They are put together as for its
 * status, and not read from there, because the status lacks the member's part until that has been written.
 */
export class MemberClaims extends Emitter implements ClaimSource {
  #reported: Reported | undefined;
  #kept: readonly Claim[] | undefined;

  /** Any change is announced, since a template cannot watch a ClusterClaim API that was installed after it ran. */
  setReported({ claims, hasClaimObjects }: Reported): void {
    const reported = { claims, hasClaimObjects };
    if (jsonEqual(reported, this.#reported)) return;
    this.#reported = reported;
    this.emit();
  }

  /** Takes what the hub adds, or `undefined` if the hub has not said. */
  setKept(claims: readonly Claim[] | undefined): void {
    if (jsonEqual(claims, this.#kept)) return;
    this.#kept = claims;
    this.emit();
  }

  read(): Promise<ReadonlyMap<string, string>> {
    if (!this.#reported) return Promise.reject(new Error("the member's claims have not been read yet"));
    if (!this.#kept) return Promise.reject(new Error("the hub has not sent the cluster's claims yet"));
    // Templates read the others from the member itself. A copy here would outlast a deleted ClusterClaim.
    const supplied = this.#reported.claims.filter(
      ({ name }) => name === CLUSTER_ID_CLAIM || name === VERSION_CLAIM,
    );
    return Promise.resolve(
      new Map(mergeClaims(supplied, this.#kept).map(({ name, value }) => [name, value])),
    );
  }
}
