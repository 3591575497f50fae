import { availableParallelism, cpus, totalmem } from 'node:os';
import { count, result } from '../history/report.js';
import { IDLE_SECONDS } from './idle-writes.js';
import { PHASE_IDS } from './phases.js';
import { MEMORY_NOTE } from './usage.js';

/** Multiples of the phase's own floor, unless another is named. */
const TARGETS = {
  fanOut: { multiple: 1.3, cpuMultiple: 0.6 },
  editPolicy: { multiple: 1.3 },
  editKey: { seconds: 0.25 },
  reports: { multiple: 1.4 },
  rotate: { multiple: 1.5 },
  restart: { multiple: 0.35, floorId: 'fanOut', floorName: 'the fan-out floor' },
  unbind: { multiple: 1.25 },
};

/** The CPU target is set for the default size alone. The memory target doubles above it. */
const DEFAULT_SIZE = { replicas: 4800, cpuSeconds: 22, megabytes: 200 };
const LARGE_SIZE_MEGABYTES = 400;
const STALL_MS = 250;
const BYSTANDER_SECONDS = 2;

const inSeconds = (seconds) => `${seconds.toFixed(2)} s`;

export function printReport(workload, floors, { idle, phases, idleWrites, stall }) {
  printSize(workload);
  for (const phase of phases) printPhase(phase, floors);
  for (const phase of phases) printBystander(phase);
  result(
    `longest event-loop stall ${count(stall.ms)} ms, in "${stall.during}", ${inSeconds(stall.atSeconds)} after the process began, which took ${inSeconds(stall.loadSeconds)} to load (target ${STALL_MS} ms)`,
    stall.ms <= STALL_MS,
  );
  result(`${count(idleWrites)} writes to the idle hub in ${IDLE_SECONDS} s (target 0)`, idleWrites === 0);
  printTotals(phases, workload.replicas.length);
  printPerReplica(phases[0], idle, workload.replicas.length);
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

function printBystander({ name, bystanderSeconds: seconds }) {
  if (seconds === undefined) return;
  result(
    `another policy's edit during "${name}" ${inSeconds(seconds)} (target ${BYSTANDER_SECONDS} s)`,
    seconds <= BYSTANDER_SECONDS,
  );
}

function printPerReplica({ seconds, cpuSeconds, megabytes }, { residentMegabytes: idle }, replicas) {
  const each = (total) => (total / replicas).toFixed(2);
  console.log(
    `       fan-out per replica: ${each(seconds * 1000)} ms, CPU ${each(cpuSeconds * 1000)} ms, ` +
      `${each((megabytes - idle) * 1024)} KB above the idle ${count(idle)} MB`,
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

function printPhase({ id, name, seconds, cpuSeconds, megabytes }, floors) {
  const { multiple, cpuMultiple, floorId = id, floorName = 'the floor', seconds: limit } = TARGETS[id];
  const floor = floors[floorId];
  const time = multiple
    ? `${(seconds / floor).toFixed(2)} × ${floorName} of ${inSeconds(floor)} (target ${multiple} ×)`
    : `no floor (target ${inSeconds(limit)})`;
  const cpuLimit = cpuMultiple ? cpuMultiple * floor : Infinity;
  const cpu = `CPU ${inSeconds(cpuSeconds)}${cpuMultiple ? ` (target ${inSeconds(cpuLimit)})` : ''}`;
  result(
    `${name.padEnd(22)} ${inSeconds(seconds).padStart(8)}, ${time}; ${cpu}; peak ${count(megabytes)} MB`,
    seconds <= (limit ?? multiple * floor) && cpuSeconds < cpuLimit,
  );
}

function printTotals(phases, replicas) {
  const peak = Math.max(...phases.map(({ megabytes }) => megabytes));
  const peakLimit = replicas > DEFAULT_SIZE.replicas ? LARGE_SIZE_MEGABYTES : DEFAULT_SIZE.megabytes;
  result(`peak memory ${count(peak)} MB (target ${peakLimit} MB)${MEMORY_NOTE}`, peak <= peakLimit);

  const total = phases.reduce((sum, { cpuSeconds }) => sum + cpuSeconds, 0);
  const text = `CPU over all phases ${inSeconds(total)}`;
  if (phases.length < PHASE_IDS.length) console.log(`       CPU over these phases ${inSeconds(total)}`);
  else if (replicas === DEFAULT_SIZE.replicas)
    result(`${text} (target ${DEFAULT_SIZE.cpuSeconds} s)`, total <= DEFAULT_SIZE.cpuSeconds);
  else console.log(`       ${text} (no target at this size)`);
}
