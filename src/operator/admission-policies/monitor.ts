import { messageOf } from '../../api/errors.js';
import type { KubeClient } from '../../kube/client.js';
import { Discovery } from '../../kube/discovery.js';
import { hasStatus } from '../../kube/errors.js';
import { sleep } from '../../runtime/clock.js';
import { deferred } from '../../runtime/deferred.js';
import type { Runtime } from '../../runtime/runtime.js';
import { isAborted, sharedAbortController, unlessAborted } from '../../runtime/signals.js';
import { Tasks } from '../../runtime/tasks.js';
import {
  ADMISSION_BINDINGS,
  ADMISSION_POLICIES,
  policyProblem,
  STANDALONE_POLICIES,
  type PolicyReading,
} from './check.js';

export const CHECK_PERIOD_MS = 60_000;

/**
 * Tells, in the log and in a metric, when a standalone hub does not enforce its admission policies. The operator
 * runs on without them, since a hub with one tenant needs no boundary and a stopped operator enforces nothing.
 * It polls, because a watch would stop the start of an operator that may not read them.
 */
export class AdmissionPolicyMonitor {
  readonly #runtime: Runtime;
  readonly #client: KubeClient;
  readonly #discovery: Discovery;
  readonly #abort = sharedAbortController();
  readonly #tasks: Tasks;
  readonly #checked = deferred();
  /** By name, for each policy that has been checked. */
  readonly #problems = new Map<string, string | undefined>();

  constructor(runtime: Runtime, client: KubeClient) {
    this.#runtime = runtime;
    this.#client = client;
    this.#discovery = new Discovery(client, () => runtime.clock.monotonic());
    runtime.metrics.gauge(
      'policy_propagator_admission_policy_enforced',
      'Whether an admission policy of standalone mode is installed and bound to deny.',
      ['name'],
      (gauge) => {
        for (const [name, problem] of this.#problems) gauge.set({ name }, Number(problem === undefined));
      },
    );
    this.#tasks = new Tasks(runtime.log);
    this.#tasks.add(this.#run(this.#abort.signal));
  }

  /** Resolves when the first check has ended, even if it failed. */
  whenChecked(signal: AbortSignal): Promise<void> {
    return unlessAborted(this.#checked.promise, signal);
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    await this.#tasks.settled();
  }

  async #run(signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#runtime;
    while (!signal.aborted) {
      await this.#check(signal).catch((error: unknown) => {
        if (!isAborted(signal))
          log.warn({ error: messageOf(error) }, 'Cannot check the admission policies, and will try again');
      });
      this.#checked.resolve();
      await sleep(clock, CHECK_PERIOD_MS, signal);
    }
  }

  async #check(signal: AbortSignal): Promise<void> {
    const { log } = this.#runtime;
    const { apiVersion, kind } = ADMISSION_POLICIES;
    const isServed = await unlessAborted(this.#discovery.find(apiVersion, kind), signal);
    for (const [name, consequence] of STANDALONE_POLICIES) {
      const problem = policyProblem(name, isServed ? await this.#read(name, signal) : { kind: 'not-served' });
      const before = this.#problems.get(name);
      this.#problems.set(name, problem);
      if (problem === before) continue;
      if (problem) log.warn(`${consequence}. ${problem}`);
      else log.info(`The hub now enforces the admission policy ${name}`);
    }
  }

  async #read(name: string, signal: AbortSignal): Promise<PolicyReading> {
    try {
      const policy = await this.#client.get(ADMISSION_POLICIES, { name }, { signal });
      const binding = await this.#client.get(ADMISSION_BINDINGS, { name }, { signal });
      return { kind: 'read', policy, binding };
    } catch (error) {
      if (hasStatus(error, 403)) return { kind: 'forbidden' };
      throw error;
    }
  }
}
