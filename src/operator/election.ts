import type { ObjectName } from '../api/object.js';
import type { ShardLease } from '../hub/sharding/shard-lease.js';
import type { Runtime } from '../runtime/runtime.js';
import { Tasks } from '../runtime/tasks.js';
import type { Teardown } from '../runtime/teardown.js';

export interface Candidate {
  /** Starts the work that only a leader does. */
  readonly lead: () => void;
  /** Resolves when whatever `lead` started has stopped. */
  readonly stepDown: () => Promise<unknown>;
  readonly onLost: () => void;
  /** The count of shards was withdrawn. The work has stopped, and the Lease is released. */
  readonly onWithdrawn?: () => void;
}

/** Competes for the Lease in the background, for the operator or an agent. It is renewed until the work has stopped. */
export function runElection(
  runtime: Runtime,
  lease: ShardLease,
  { namespace, name }: ObjectName,
  candidate: Candidate,
  teardown: Teardown,
): void {
  const { elector } = lease;
  runtime.metrics.gauge(
    'leader_election_master_status',
    'Whether this process is the leader.',
    ['name'],
    (gauge) => gauge.set({ name }, Number(lease.mayWrite)),
  );

  const [candidacy, holding, tasks] = [new AbortController(), new AbortController(), new Tasks(runtime.log)];
  let leaving: Promise<void> | undefined;
  const leave = async (): Promise<void> => {
    candidacy.abort();
    await candidate.stepDown();
    holding.abort();
    await tasks.settled();
    await elector.release();
  };
  const hold = async (): Promise<void> => {
    await elector.hold(holding.signal);
    candidacy.abort();
    if (!holding.signal.aborted) candidate.onLost();
  };
  const lead = (): void => {
    runtime.log.info('Became the leader');
    candidate.lead();
  };
  /** Resolves to true if the count of shards was withdrawn. */
  const campaign = async (): Promise<boolean> => {
    runtime.log.info(
      { lease: `${namespace}/${name}`, identity: elector.identity },
      'Waiting to become the leader',
    );
    if (!(await lease.acquire(candidacy.signal))) return false;
    tasks.add(hold());
    try {
      return await lease.serve(lead, candidacy.signal);
    } catch (error) {
      holding.abort();
      candidate.onLost();
      throw error;
    }
  };
  const campaigning = campaign();
  tasks.add(campaigning);
  // Apart from `tasks`, which leaving waits for.
  const withdrawal = new Tasks(runtime.log);
  const leaveIf = async (withdrawn: boolean): Promise<void> => {
    if (withdrawn) await (leaving ??= leave()).finally(candidate.onWithdrawn);
  };
  withdrawal.add(campaigning.then(leaveIf, () => undefined));
  teardown.add(async () => {
    await (leaving ??= leave());
    await withdrawal.settled();
  });
}
