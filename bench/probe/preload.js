// Loaded into the operator's process with --import. On SIGUSR2, it writes its figures to a file.
import { subscribe } from 'node:diagnostics_channel';
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isMainThread } from 'node:worker_threads';

/** A stall is the gap between two ticks, so it is overstated by this much at most. */
const TICK_MS = 20;

let ticker;
let lastTick;
let stall = { ms: 0, atSeconds: 0 };
let loadSeconds;

function tick() {
  const now = performance.now();
  if (now - lastTick > stall.ms) stall = { ms: now - lastTick, atSeconds: lastTick / 1000 };
  lastTick = now;
}

function setTicking(isWanted) {
  clearInterval(ticker);
  lastTick = performance.now();
  ticker = isWanted ? setInterval(tick, TICK_MS).unref() : undefined;
}

/** Until the first socket opens, the process is loading its modules, and there is nothing to hold up. */
function startTicking() {
  if (loadSeconds !== undefined) return;
  setTicking(true);
  loadSeconds = lastTick / 1000;
}

function writeFigures() {
  const folder = process.env.BENCH_PROBE_FOLDER;
  if (ticker) tick();
  setTicking(!existsSync(join(folder, `${process.pid}.paused`)));
  // Only with --expose-gc, since a collection is a stall of its own.
  globalThis.gc?.();
  const { rss, heapUsed } = process.memoryUsage();
  const { user, system } = process.cpuUsage();
  const figures = {
    stall: { ...stall, loadSeconds },
    residentMegabytes: rss / 2 ** 20,
    heapMegabytes: heapUsed / 2 ** 20,
    cpuSeconds: (user + system) / 1e6,
  };
  const path = join(folder, `${process.pid}.json`);
  writeFileSync(`${path}.partial`, JSON.stringify(figures));
  renameSync(`${path}.partial`, path);
}

if (isMainThread) {
  for (const side of ['client', 'server']) subscribe(`net.${side}.socket`, startTicking);
  process.on('SIGUSR2', writeFigures);
}
