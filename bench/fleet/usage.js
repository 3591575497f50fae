import { readFileSync } from 'node:fs';

const HAS_PROC = process.platform === 'linux';
/** The unit of CPU time in /proc, whatever the kernel's own tick rate. */
const TICKS_PER_SECOND = 100;

/** A scrape costs the operator CPU, so where it is the only source, the series per replica are left out. */
export const USAGE_ENV = HAS_PROC ? {} : { DISABLE_REPORT_METRICS: 'true' };

/** A process's `cpuSeconds` and `residentMegabytes`, and as `megabytes` its peak, where Linux keeps one. */
export const readUsage = HAS_PROC ? fromProc : fromMetrics;

export const MEMORY_NOTE = HAS_PROC ? '' : ' (sampled between phases, so the true peak may be higher)';

function fromProc({ pid }) {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const afterName = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const [user, system] = afterName.slice(11, 13).map(Number);
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const size = (name) => Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(status)[1]) / 1024;
  return {
    cpuSeconds: (user + system) / TICKS_PER_SECOND,
    megabytes: size('VmHWM'),
    residentMegabytes: size('VmRSS'),
  };
}

async function fromMetrics(operator) {
  const text = await operator.metrics();
  const value = (name) => Number(new RegExp(`^${name} (\\S+)`, 'm').exec(text)[1]);
  const megabytes = value('process_resident_memory_bytes') / 2 ** 20;
  return { cpuSeconds: value('process_cpu_seconds_total'), megabytes, residentMegabytes: megabytes };
}
