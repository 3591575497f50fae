import { setTimeout as delay } from 'node:timers/promises';

export const IDLE_SECONDS = 10;

const WRITE = /^apiserver_request_total\{.*verb="(POST|PUT|PATCH|APPLY|DELETE|DELETECOLLECTION)"/;
/** The API server renews these itself. The operator runs without leader election, so it holds no Lease. */
const SERVERS_OWN = /[{,]resource="(leases|endpoints|endpointslices)"/;

/** Asks the API server, because a scrape of the operator would add to its CPU time and peak memory. */
export async function countIdleWrites(hub) {
  const before = await writesSoFar(hub);
  await delay(IDLE_SECONDS * 1000);
  return (await writesSoFar(hub)) - before;
}

async function writesSoFar({ kubectl }) {
  const lines = (await kubectl(['get', '--raw', '/metrics'])).split('\n');
  const series = lines.filter((line) => WRITE.test(line) && !SERVERS_OWN.test(line));
  if (series.length === 0)
    throw new Error("The API server's metrics count no writes, not even the benchmark's.");
  return series.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}
