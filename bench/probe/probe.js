import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { waitFor } from '../../dist/sandbox/wait-for.js';

const PRELOAD = new URL('./preload.js', import.meta.url);

/** Reads figures from inside an operator started with `env`. They pass through the hub's scratch folder. */
export function createProbe({ kubeconfigPath }, nodeOptions = '') {
  const folder = dirname(kubeconfigPath);
  const env = {
    NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} ${nodeOptions} --import=${PRELOAD.href}`,
    BENCH_PROBE_FOLDER: folder,
  };
  const read = async ({ pid }) => {
    const path = join(folder, `${pid}.json`);
    rmSync(path, { force: true });
    process.kill(pid, 'SIGUSR2');
    await waitFor("the operator's figures", async () => existsSync(path), { timeoutMs: 60_000 });
    return JSON.parse(readFileSync(path, 'utf8'));
  };
  /** Watching for stalls takes nearly 1% of a core, which must not count as an idle operator's. */
  const whilePaused = async (operator, work) => {
    const path = join(folder, `${operator.pid}.paused`);
    writeFileSync(path, '');
    await read(operator);
    const result = await work();
    rmSync(path);
    await read(operator);
    return result;
  };
  return { env, read, whilePaused };
}
