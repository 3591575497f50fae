export const count = (number) => Math.round(number).toLocaleString('en-US');

export function progress(message) {
  process.stderr.write(`[${process.uptime().toFixed(0).padStart(4)} s] ${message}\n`);
}

/** A missed target makes the exit status 1. */
export function result(text, met) {
  console.log(`${met ? 'ok    ' : 'MISSED'} ${text}`);
  if (!met) process.exitCode = 1;
}

export function medianOf(runs, valueOf) {
  const sorted = runs.map(valueOf).sort((left, right) => left - right);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}
