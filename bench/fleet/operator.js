import { setTimeout as delay } from 'node:timers/promises';
import { lastLines } from '../../dist/sandbox/launch.js';
import { startOperatorProcess } from '../../dist/sandbox/operator-process.js';
import { waitFor } from '../../dist/sandbox/wait-for.js';
import { readUsage, USAGE_ENV } from './usage.js';

const IDLE_WINDOW_MS = 2000;
const IDLE_CPU_SECONDS = 0.04;
const IDLE_TIMEOUT_MS = 30 * 60_000;

/** The operator's process, with its CPU time added up across restarts. */
export class MeasuredOperator {
  #kubeconfigPath;
  #onCrash;
  #process;
  #earlierCpuSeconds = 0;

  constructor({ kubeconfigPath }, onCrash) {
    this.#kubeconfigPath = kubeconfigPath;
    this.#onCrash = onCrash;
  }

  async start() {
    const started = await startOperatorProcess({ kubeconfigPath: this.#kubeconfigPath, env: USAGE_ENV });
    this.#process = started;
    void started.exit.then(() => {
      if (this.#process === started) this.#onCrash(crashOf(started));
    });
  }

  async stop() {
    const running = this.#process;
    this.#process = undefined;
    await running?.stop();
  }

  async restart() {
    this.#earlierCpuSeconds = (await this.#usage()).cpuSeconds;
    await this.stop();
    await this.start();
  }

  /** Waits until the operator has all but stopped using CPU, and resolves to its usage then. */
  idle() {
    const probe = async () => {
      const before = await this.#usage();
      await delay(IDLE_WINDOW_MS);
      const after = await this.#usage();
      return after.cpuSeconds - before.cpuSeconds <= IDLE_CPU_SECONDS && after;
    };
    return waitFor('the operator to be idle', probe, { timeoutMs: IDLE_TIMEOUT_MS });
  }

  async #usage() {
    if (!this.#process.isRunning()) throw crashOf(this.#process);
    const { cpuSeconds, megabytes } = await readUsage(this.#process);
    return { cpuSeconds: this.#earlierCpuSeconds + cpuSeconds, megabytes };
  }
}

function crashOf(operator) {
  return new Error(`The operator ended unexpectedly:\n${lastLines(operator)}`);
}
