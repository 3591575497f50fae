import { setTimeout as delay } from 'node:timers/promises';
import { lastLines } from '../../dist/sandbox/launch.js';
import { startOperatorProcess } from '../../dist/sandbox/operator-process.js';
import { waitFor } from '../../dist/sandbox/wait-for.js';
import { createProbe } from '../probe/probe.js';
import { readUsage, USAGE_ENV } from './usage.js';

const IDLE_WINDOW_MS = 2000;
const IDLE_CPU_SECONDS = 0.04;
const IDLE_TIMEOUT_MS = 30 * 60_000;

/** The operator's process, with its CPU time and longest stall kept across restarts. */
export class MeasuredOperator {
  #options;
  #probe;
  #onCrash;
  #process;
  #earlierCpuSeconds = 0;
  #stall = { ms: 0 };

  constructor(hub, args, onCrash, nodeOptions) {
    this.#probe = createProbe(hub, nodeOptions);
    this.#options = { kubeconfigPath: hub.kubeconfigPath, args, env: { ...USAGE_ENV, ...this.#probe.env } };
    this.#onCrash = onCrash;
  }

  async start() {
    const started = await startOperatorProcess(this.#options);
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
    this.#earlierCpuSeconds = (await this.usage()).cpuSeconds;
    await this.stop();
    await this.start();
  }

  /** The longest stall of the event loop so far. Call it before a restart too, or that process's is lost. */
  async longestStall() {
    const { stall } = await this.#probe.read(this.#process);
    if (stall.ms > this.#stall.ms) this.#stall = stall;
    return this.#stall;
  }

  /** Stalls go unnoticed during `work`. */
  withoutProbe(work) {
    return this.#probe.whilePaused(this.#process, work);
  }

  /** Waits until the operator has all but stopped using CPU, and resolves to its usage then. */
  idle(backgroundCpuShare = 0) {
    const allowedSeconds = IDLE_CPU_SECONDS + (backgroundCpuShare * IDLE_WINDOW_MS) / 1000;
    const probe = async () => {
      const before = await this.usage();
      await delay(IDLE_WINDOW_MS);
      const after = await this.usage();
      return after.cpuSeconds - before.cpuSeconds <= allowedSeconds && after;
    };
    return waitFor('the operator to be idle', probe, { timeoutMs: IDLE_TIMEOUT_MS });
  }

  async usage() {
    if (!this.#process.isRunning()) throw crashOf(this.#process);
    const { cpuSeconds, ...memory } = await readUsage(this.#process);
    return { cpuSeconds: this.#earlierCpuSeconds + cpuSeconds, ...memory };
  }
}

function crashOf(operator) {
  return new Error(`The operator ended unexpectedly:\n${lastLines(operator)}`);
}
