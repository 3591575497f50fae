import { result } from '../history/report.js';
import { POLL_MS } from './measure.js';

const TARGET_SECONDS = 2;

const megabytes = (value) => `${value.toFixed(1)} MB`;

export function printReport({ members, policies }, { resident: { none, one, all }, repairs }) {
  console.log(`${members} members, each with ${policies} enforcing policies of one ConfigMap.`);
  console.log(
    'The members are names for two API servers. Each name has its own objects and, as that is keyed',
  );
  console.log('by cluster name, its own inventory.\n');

  console.log(
    `Resident memory: ${megabytes(none)} with no member, ${megabytes(one)} with one, ${megabytes(all)} with all.`,
  );
  if (members > 1) console.log(`Per member after the first: ${megabytes((all - one) / (members - 1))}.`);

  const sorted = repairs.toSorted((left, right) => left - right);
  const middle = (sorted.length - 1) / 2;
  const median = (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
  const worst = sorted.at(-1);
  result(
    `drift to repair: median ${median.toFixed(3)} s, worst ${worst.toFixed(3)} s of ${sorted.length}, polled every ${POLL_MS} ms (target ${TARGET_SECONDS} s)`,
    worst <= TARGET_SECONDS,
  );
}
