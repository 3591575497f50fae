import { count, medianOf, result } from '../history/report.js';

const TARGET_MEGABYTES = 1;
const TARGET_CPU_SHARE = 0.05;
const TARGET_REPAIR_SECONDS = 2;
/** Two runs of the same step differ by about this much. A wait for a hung member would take 5 s or more. */
const NOISE = { factor: 1.25, seconds: 2 };
const HEARTBEAT = 'PATCH synctargets/status';
const REVIEW = 'POST selfsubjectaccessreviews';

export function heading({ members, policies }) {
  console.log(`${count(members)} members, each with ${policies} enforcing policies of one ConfigMap.`);
  console.log('They are names for four API servers. Each has its own account, namespace and inventory.\n');
}

export function idle({ members }, empty, { residentMegabytes, cpuShare, seconds }) {
  const each = (residentMegabytes - empty.residentMegabytes) / members;
  result(
    `resident memory: ${each.toFixed(2)} MB a member, from ${count(empty.residentMegabytes)} MB with none to ${count(residentMegabytes)} MB (target under ${TARGET_MEGABYTES} MB)`,
    each < TARGET_MEGABYTES,
  );
  result(
    `idle: ${(100 * cpuShare).toFixed(2)}% of a core over ${seconds} s (target under ${100 * TARGET_CPU_SHARE}%)`,
    cpuShare < TARGET_CPU_SHARE,
  );
}

export function repairs(what, seconds) {
  const [median, worst] = [medianOf(seconds, Number), Math.max(...seconds)];
  result(
    `${what}: median ${median.toFixed(3)} s, worst ${worst.toFixed(3)} s of ${seconds.length} (target ${TARGET_REPAIR_SECONDS} s)`,
    worst <= TARGET_REPAIR_SECONDS,
  );
}

export function delay(what, seconds, usualSeconds) {
  const target = usualSeconds * NOISE.factor + NOISE.seconds;
  result(
    `${what}: ${seconds.toFixed(1)} s, against ${usualSeconds.toFixed(1)} s with none hung (target ${target.toFixed(1)} s)`,
    seconds <= target,
  );
}

/** A write of a SyncTarget's status counts as a heartbeat only if it changed nothing but that time. */
export function restart({ seconds, writes, statusChanges }) {
  const others = [...writes].filter(([kind]) => kind !== HEARTBEAT && kind !== REVIEW);
  if (statusChanges > 0) others.push([HEARTBEAT, statusChanges]);
  const total = others.reduce((sum, [, number]) => sum + number, 0);
  const kinds = others.map(([kind, number]) => `, ${count(number)} ${kind}`).join('');
  result(
    `a restart, settled in ${seconds.toFixed(1)} s: ${count(total)} writes${kinds} (target 0)`,
    total === 0,
  );
  console.log(
    `       apart from ${count((writes.get(HEARTBEAT) ?? 0) - statusChanges)} renewals of a SyncTarget's lastHeartbeatTime, and ${count(writes.get(REVIEW) ?? 0)} access reviews, which store nothing`,
  );
}

export function stall({ ms, atSeconds }) {
  console.log(`       longest stall of the event loop: ${count(ms)} ms, ${count(atSeconds)} s after a start`);
}
