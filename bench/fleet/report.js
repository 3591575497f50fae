import { availableParallelism, cpus, totalmem } from 'node:os';
import { count, result } from '../history/report.js';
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

const inSeconds = (seconds) => `${seconds.toFixed(2)} s`;

export function printReport({ clusters, roots, replicas }, floors, phases) {
  console.log(
    `${count(clusters.length)} clusters × ${count(roots.length)} policies, ${count(replicas.length)} replicas`,
  );
  for (const phase of phases) printPhase(phase, floors);
  printTotals(phases, replicas.length);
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
  if (replicas === DEFAULT_SIZE.replicas)
    result(`${text} (target ${DEFAULT_SIZE.cpuSeconds} s)`, total <= DEFAULT_SIZE.cpuSeconds);
  else console.log(`       ${text} (no target at this size)`);
}
