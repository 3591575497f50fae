import { POLICY_KINDS } from '../fleet/workload.js';
import { count, medianOf, progress, result } from '../history/report.js';
import { timeDiff, timeStatus } from './commands.js';
import { timeFirstView } from './first-view.js';
import { DIFF_LISTS, FLEET_LISTS, timeFloor } from './floor.js';

const MULTIPLE = 1.5;
const STALL_MS = 250;

/** Each figure by its name, with the floor that it is judged by. */
async function measureOnce(fleet) {
  const { hub, workload } = fleet;
  const figures = {};
  progress('reads: status');
  const floor = await timeFloor(hub.client, FLEET_LISTS);
  figures['status -A'] = { floor, ...(await timeStatus(fleet)) };
  progress('reads: diff');
  const diffFloor = await timeFloor(hub.client, DIFF_LISTS);
  for (const { kind, root } of workload.replicasByCluster.slice(0, POLICY_KINDS))
    figures[`diff of a ${kind} policy`] = { floor: diffFloor, ...(await timeDiff(fleet, root)) };
  progress("reads: the dashboard's first view");
  figures["dashboard's first view"] = { floor, ...(await timeFirstView(fleet)) };
  return figures;
}

function printFigure(name, runs) {
  const seconds = (field) => `${medianOf(runs, (run) => run[field]).toFixed(2)} s`;
  const multiple = medianOf(runs, (run) => run.seconds / run.floor);
  const reads = runs[0].reads === undefined ? '' : `, ${count(medianOf(runs, (run) => run.reads))} reads`;
  result(
    `${name.padEnd(24)} ${seconds('seconds').padStart(8)}, ${multiple.toFixed(2)} × the bare list of ${seconds('floor')} ` +
      `(target ${MULTIPLE} ×); CPU ${seconds('cpuSeconds')}${reads}`,
    multiple <= MULTIPLE,
  );
  if (runs[0].stallMs === undefined) return;
  const { stallMs, earlierStallMs } = runs.toSorted((left, right) => right.stallMs - left.stallMs)[0];
  result(
    `  that operator's longest stall ${count(stallMs)} ms, ${stallMs > earlierStallMs ? 'during' : 'before'} the view (target ${STALL_MS} ms)`,
    stallMs <= STALL_MS,
  );
}

/** Measures and prints the reads of a hub whose replicas are in place. Another operator may be running. */
export async function measureReads(fleet, runCount = 1) {
  const runs = [];
  while (runs.length < runCount) runs.push(await measureOnce(fleet));
  for (const name of Object.keys(runs[0]))
    printFigure(
      name,
      runs.map((run) => run[name]),
    );
}
