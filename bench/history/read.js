import { once } from 'node:events';
import { get } from 'node:http';
import { json } from 'node:stream/consumers';
import { count, progress, result } from './report.js';

const PAGE_TARGET_MS = 100;
const REQUESTS = 21;
const MIB = 2 ** 20;
/** Less than a quarter of what a million rows weigh as text. */
const FLAT_MIB = 64;

async function open({ origin, token }, path) {
  const [response] = await once(
    get(origin + path, { headers: { authorization: `Bearer ${token}` } }),
    'response',
  );
  if (response.statusCode !== 200) throw new Error(`${path} was answered with ${response.statusCode}`);
  return response;
}

/** Each time covers the hub's review of the token, the total and the page. */
export async function measurePages(api, { policies }) {
  progress('asking for first pages');
  // The API loads its framework on the first request.
  await json(await open(api, '/api/v1/compliance-events?id=1'));
  for (const [filter, remark] of [
    ['cluster.name=cluster-1', 'one cluster'],
    ['policy.name=template-3', 'one spec'],
    ['policy.name=template-5', 'a spec for each cluster'],
    [`policy.name=template-${policies}`, 'retired half-way'],
    ['parent_policy.name=policy-5', 'one root'],
    ['parent_policy.name=policy-4&event.compliance=NonCompliant', "one root's violations"],
  ]) {
    const times = [];
    let total;
    while (times.length < REQUESTS) {
      const start = performance.now();
      ({ total } = (await json(await open(api, `/api/v1/compliance-events?${filter}`))).metadata);
      times.push(performance.now() - start);
    }
    const [first] = times;
    const median = times.sort((left, right) => left - right)[REQUESTS >> 1];
    result(
      `${filter} (${remark}, total ${count(total)}): median ${count(median)} ms, ` +
        `first ${count(first)} ms, slowest ${count(times.at(-1))} ms`,
      total > 0 && median < PAGE_TARGET_MS,
    );
  }
}

/** The memory is that of this process, which is both the server and a client that only counts lines. */
export async function measureReport(api, { rows, before }) {
  progress('streaming the report');
  const start = performance.now();
  const peaks = Array(10).fill(0);
  let lines = -1;
  let bytes = 0;
  for await (const chunk of await open(
    api,
    `/api/v1/reports/compliance-events?event.timestamp_before=${before}`,
  )) {
    bytes += chunk.length;
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines++;
    const tenth = Math.min(9, Math.floor((10 * lines) / rows));
    peaks[tenth] = Math.max(peaks[tenth], process.memoryUsage.rss() / MIB);
  }
  const seconds = (performance.now() - start) / 1000;
  const seen = peaks.filter(Boolean);
  result(
    `CSV of ${count(lines)} rows, ${count(bytes / MIB)} MiB, in ${seconds.toFixed(1)} s; ` +
      `peak RSS in each tenth: ${seen.map(count).join(' ')} MiB`,
    lines === rows && Math.max(...seen) - seen[0] < FLAT_MIB,
  );
}
