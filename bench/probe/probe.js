import { existsSync, readFileSync, rmSync } from 'node:fs';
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
  return { env, read };
}
