import { mebibytes } from '../../api/json-size.js';
import { bothQuotas, Quotas, type Quota } from '../../runtime/quota.js';
import { LookupError } from '../environment.js';

export interface LookupLimits {
  /** For one ServiceAccount, and for what the operator's own identity reads in one namespace. */
  readonly identityBytes: number;
  /** For all the identities of one policy namespace together, as are the rest. */
  readonly namespaceBytes: number;
  /** For the objects that no lookup has named yet, in a collection that many have named others of. */
  readonly spareBytes: number;
  /** Past a quarter of these, lookups share wider watches where the identity may. */
  readonly watches: number;
  readonly accounts: number;
}

export const LOOKUP_LIMITS: LookupLimits = {
  identityBytes: 64 * 2 ** 20,
  namespaceBytes: 128 * 2 ** 20,
  spareBytes: 32 * 2 ** 20,
  watches: 1000,
  accounts: 100,
};

/** What one identity's lookups may draw on. */
export interface Share {
  readonly bytes: Quota;
  readonly spareBytes: Quota;
  readonly watches: Quota;
}

/** Counts what lookups hold by policy namespace, so that no tenant can use up another's share. */
export class Shares {
  readonly limits: LookupLimits;
  readonly #identityBytes: Quotas;
  readonly #namespaceBytes: Quotas;
  readonly #spareBytes: Quotas;
  readonly #watches: Quotas;

  constructor(limits: LookupLimits) {
    this.limits = limits;
    this.#identityBytes = new Quotas(limits.identityBytes);
    this.#namespaceBytes = new Quotas(limits.namespaceBytes);
    this.#spareBytes = new Quotas(limits.spareBytes);
    this.#watches = new Quotas(limits.watches);
  }

  get footprint(): number {
    const all = [this.#identityBytes, this.#namespaceBytes, this.#spareBytes, this.#watches];
    return all.reduce((sum, { footprint }) => sum + footprint, 0);
  }

  /** Without an account, it is the share of the operator's own identity. */
  of(namespace: string, account = ''): Share {
    return {
      bytes: bothQuotas(
        this.#identityBytes.of(`${namespace}/${account}`),
        this.#namespaceBytes.of(namespace),
      ),
      spareBytes: this.#spareBytes.of(namespace),
      watches: this.#watches.of(namespace),
    };
  }
}

export function tooLarge(kind: string, { identityBytes, namespaceBytes }: LookupLimits): LookupError {
  return new LookupError(
    'unsupported',
    `with this lookup of ${kind}, lookups would hold more than the limit of ${mebibytes(identityBytes)} for one identity, or of ${mebibytes(namespaceBytes)} for one namespace's policies`,
  );
}

export function tooManyWatches({ watches }: LookupLimits): LookupError {
  return new LookupError(
    'unsupported',
    `the lookups of one namespace's policies would need more than the limit of ${watches} watches`,
  );
}

export function tooManyAccounts({ accounts }: LookupLimits): string {
  return `the policies of one namespace would use more than the limit of ${accounts} service accounts in hubTemplateOptions.serviceAccountName`;
}
