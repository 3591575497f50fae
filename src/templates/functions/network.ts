import { lookup } from 'node:dns/promises';
import { toText } from '../go/values/bytes.js';
import { fixed, STRING, type FunctionFamily } from './signature.js';

const QUERY_COST = 200;

/** Refused unless the operator allows it, because a DNS query can carry data off the hub. */
export const network: FunctionFamily = {
  getHostByName: fixed([STRING], ([name], { replay }) =>
    replay.offload({
      key: `getHostByName ${name}`,
      cost: QUERY_COST,
      // The least address, so that the order of the answer does not rewrite replicas.
      work: async () =>
        (await lookup(toText(name), { all: true })).map(({ address }) => address).sort()[0] ?? '',
    }),
  ),
};
