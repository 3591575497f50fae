import { getHeapStatistics } from 'node:v8';
import { bothQuotas, quotaOf, withReserve, type Quota } from '../../runtime/quota.js';

export interface MemberLimits {
  /** What does not fit is read from the server each time. */
  readonly cachedBytes: number;
  /** For one list, which is held whole while it is evaluated. A larger one is refused. */
  readonly listBytes: number;
  /** Past half of these, a new watch covers a whole kind. Past all, a reader is polled. */
  readonly watches: number;
}

export const MEMBER_LIMITS: MemberLimits = {
  cachedBytes: 64 * 2 ** 20,
  listBytes: 128 * 2 ** 20,
  watches: 128,
};

/** Each member can cache this much, whatever the others hold. */
const RESERVED_BYTES = 256 * 2 ** 10;
/** There is one heap, so there is one of these for the process. */
const ALL_MEMBERS = quotaOf(getHeapStatistics().heap_size_limit / 8);

export function memberQuota({ cachedBytes }: MemberLimits): Quota {
  return bothQuotas(quotaOf(cachedBytes), withReserve(RESERVED_BYTES, ALL_MEMBERS));
}
