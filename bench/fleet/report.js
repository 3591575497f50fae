import { availableParallelism, cpus, totalmem } from 'node:os';
import { count, medianOf, result } from '../history/report.js';
import { IDLE_SECONDS } from './idle-writes.js';
import { PHASE_IDS } from './phases.js';
import { MEMORY_NOTE } from './usage.js';

/** Multiples of the phase's own bare floor, unless another phase's is named. */
const TARGETS = {
  fanOut: { multiple: 1.3 },
  editPolicy: { multiple: 1.2 },
  editKey: { seconds: 0.25 },
  reports: { multiple: 1.2 },
  rotate: { multiple: 1.2 },
  restart: { multiple: 0.25, floorPhase: 'fanOut', floorName: "the fan-out's bare floor" },
  unbind: { multiple: 1.25 },
};
/** Over all phases, as a multiple of the time of the fan-out's bare floor. */
const CPU_MULTIPLE = 1.6;
const DEFAULT_SIZE = { replicas: 4800, megabytes: 160 };
const LARGE_SIZE_MEGABYTES = 350;
const STALL_MS = 250;
const BYSTANDER_SECONDS = 2;
/** Rarer requests are not listed. */
const LEAST_REQUESTS = 10;

const inSeconds = (seconds) => `${seconds.toFixed(2)} s`;
const times = (multiple) => `${multiple.toFixed(2)} ×`;
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Each figure is the median over the runs, and each multiple is of a floor from its own run. */
export function printReport(workload, runs) {
  printSize(workload);
  for (const index of runs[0].phases.keys())
    printPhase(runs.map(({ phases, floors }) => ({ ...phases[index], floors })));
  const { stall } = runs.toSorted((left, right) => right.stall.ms - left.stall.ms)[0];
  result(
    `longest event-loop stall ${count(stall.ms)} ms, in "${stall.during}", ${inSeconds(stall.atSeconds)} after the process began, which took ${inSeconds(stall.loadSeconds)} to load (target ${STALL_MS} ms)`,
    stall.ms <= STALL_MS,
  );
  const idleWrites = sum(runs.map((run) => run.idleWrites));
  result(`${count(idleWrites)} writes to the idle hub in ${IDLE_SECONDS} s (target 0)`, idleWrites === 0);
  printTotals(runs, workload.replicas.length);
  printPerReplica(runs, workload.replicas.length);
  printMachine();
}

export function printShardReport(workload, { seconds, shards }) {
  printSize(workload);
  console.log(`fan-out ${inSeconds(seconds)}`);
  for (const [index, { megabytes, idleMegabytes, cpuSeconds }] of shards.entries())
    console.log(
      `shard ${index}: peak ${count(megabytes)} MB${MEMORY_NOTE}, idle ${count(idleMegabytes)} MB, CPU ${inSeconds(cpuSeconds)}`,
    );
  printMachine();
}

function printDetail(text) {
  console.log(`         ${text}`);
}

function printPerReplica(runs, replicas) {
  const each = (valueOf) => (medianOf(runs, (run) => valueOf(run.phases[0], run.idle)) / replicas).toFixed(2);
  console.log(
    `       fan-out per replica: ${each(({ seconds }) => seconds * 1000)} ms, CPU ${each(({ cpuSeconds }) => cpuSeconds * 1000)} ms, ` +
      `${each(({ megabytes }, idle) => (megabytes - idle.residentMegabytes) * 1024)} KB above idle`,
  );
}

function printSize({ clusters, roots, replicas }) {
  console.log(
    `${count(clusters.length)} clusters × ${count(roots.length)} policies, ${count(replicas.length)} replicas`,
  );
}

function printMachine() {
  console.log(
    `${availableParallelism()} cores of ${cpus()[0]?.model}, ${count(totalmem() / 2 ** 30)} GB of memory, ` +
      `${process.platform} ${process.arch}, Node ${process.version}`,
  );
}

function printPhase(runs) {
  const [{ id, name, floors, requests, bystanderSeconds }] = runs;
  const { multiple, floorPhase = id, floorName = 'the bare floor', seconds: limit } = TARGETS[id];
  const median = (valueOf) => medianOf(runs, valueOf);
  const seconds = median((run) => run.seconds);
  const measured = multiple && median((run) => run.seconds / run.floors.bare[floorPhase].seconds);
  const time = multiple
    ? `${times(measured)} ${floorName} (target ${multiple} ×)`
    : `no floor (target ${inSeconds(limit)})`;
  result(
    `${name.padEnd(22)} ${inSeconds(seconds).padStart(8)}, ${time}; CPU ${inSeconds(median((run) => run.cpuSeconds))}, ` +
      `the API server's ${inSeconds(median((run) => run.serverCpuSeconds))}, the benchmark's ${inSeconds(median((run) => run.clientCpuSeconds))}; peak ${count(median((run) => run.megabytes))} MB`,
    multiple ? measured <= multiple : seconds <= limit,
  );
  for (const floorId of Object.keys(floors).filter((one) => floors[one][id])) {
    const floorOf = (run) => run.floors[floorId][id];
    printDetail(
      `${times(median((run) => run.seconds / floorOf(run).seconds))} the ${floorId} floor of ${inSeconds(median((run) => floorOf(run).seconds))}, ` +
        `which takes ${inSeconds(median((run) => floorOf(run).serverCpuSeconds))} of the API server's CPU ` +
        `and ${inSeconds(median((run) => floorOf(run).clientCpuSeconds))} of the client's`,
    );
  }
  const frequent = Object.entries(requests)
    .filter(([, number]) => number >= LEAST_REQUESTS)
    .sort(([, left], [, right]) => right - left);
  if (frequent.length > 0)
    printDetail(
      `requests in the first run: ${frequent.map(([kind, number]) => `${count(number)} ${kind}`).join(', ')}`,
    );
  if (bystanderSeconds === undefined) return;
  const edit = median((run) => run.bystanderSeconds);
  result(
    `  another policy's edit meanwhile ${inSeconds(edit)} (target ${BYSTANDER_SECONDS} s)`,
    edit <= BYSTANDER_SECONDS,
  );
}

function printTotals(runs, replicas) {
  const peak = medianOf(runs, ({ phases }) => Math.max(...phases.map(({ megabytes }) => megabytes)));
  const peakLimit = replicas > DEFAULT_SIZE.replicas ? LARGE_SIZE_MEGABYTES : DEFAULT_SIZE.megabytes;
  result(`peak memory ${count(peak)} MB (target ${peakLimit} MB)${MEMORY_NOTE}`, peak <= peakLimit);

  const cpuOf = ({ phases }) => sum(phases.map(({ cpuSeconds }) => cpuSeconds));
  const total = inSeconds(medianOf(runs, cpuOf));
  const multiple = medianOf(runs, (run) => cpuOf(run) / run.floors.bare.fanOut.seconds);
  if (runs[0].phases.length < PHASE_IDS.length) console.log(`       CPU over these phases ${total}`);
  else
    result(
      `CPU over all phases ${total}, ${times(multiple)} the fan-out's bare floor (target ${CPU_MULTIPLE} ×)`,
      multiple <= CPU_MULTIPLE,
    );
}
