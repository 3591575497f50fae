import pg from 'pg';
import { Teardown } from '../../src/runtime/teardown.js';
import { startHub } from '../../src/sandbox/hub.js';
import { startPostgres, type Postgres } from '../../src/sandbox/postgres.js';
import { runSeed, type Lane, type SeedResult } from './seed.js';

const LOG_LINES = 30;

export interface ChaosOptions {
  readonly from: number;
  readonly seeds: number;
  readonly rounds: number;
  /** Each lane has a hub and a database of its own, and runs one seed at a time. */
  readonly lanes: number;
  readonly print: (text: string) => void;
}

export interface ChaosResult {
  /** An account of each seed that failed. */
  readonly failures: Map<number, string>;
  /** How often each kind of change and fault really took effect. */
  readonly counts: Map<string, number>;
}

export async function runChaos({ from, seeds, rounds, lanes, print }: ChaosOptions): Promise<ChaosResult> {
  const { failures, counts }: ChaosResult = { failures: new Map(), counts: new Map() };
  const count = (kind: string): void => void counts.set(kind, (counts.get(kind) ?? 0) + 1);
  const waiting = Array.from({ length: seeds }, (_, index) => from + index);
  const startedAt = performance.now();
  let done = 0;

  const work = async (lane: Lane): Promise<void> => {
    for (let seed = waiting.shift(); seed !== undefined; seed = waiting.shift()) {
      const seedStartedAt = performance.now();
      const result = await runSeed(seed, rounds, lane, count);
      const failed = result.failure !== undefined;
      if (failed) failures.set(seed, accountOf(seed, rounds, result));
      const outcome = `seed ${seed} ${failed ? 'FAILED' : 'passed'} in ${since(seedStartedAt)}`;
      print(`[${++done}/${seeds}, ${since(startedAt)}] ${outcome}`);
      if (failed) print(accountOf(seed, rounds, result));
    }
  };

  const teardown = new Teardown();
  try {
    const postgres = teardown.own(await startPostgres());
    const ends = await Promise.allSettled(
      Array.from({ length: Math.min(lanes, seeds) }, async () => work(await startLane(postgres, teardown))),
    );
    for (const end of ends) if (end.status === 'rejected') throw end.reason;
  } finally {
    await teardown.run();
  }
  for (const kind of [...counts.keys()].sort()) print(`${String(counts.get(kind)).padStart(7)}  ${kind}`);
  print(`${seeds - failures.size} of ${seeds} seeds passed in ${since(startedAt)}.`);
  return { failures, counts };
}

async function startLane(postgres: Postgres, teardown: Teardown): Promise<Lane> {
  const hub = teardown.own(await startHub({ apiServerFlags: ['--enable-priority-and-fairness=false'] }));
  const databaseUrl = await postgres.createDatabase();
  // A connection can still be closing when the server stops. A query reports its own errors.
  const database = new pg.Pool({ connectionString: databaseUrl }).on('error', () => undefined);
  teardown.add(() => database.end());
  return { hub, databaseUrl, database };
}

const since = (start: number): string => `${((performance.now() - start) / 1000).toFixed(1)} s`;

function accountOf(seed: number, rounds: number, { failure, steps, logs }: SeedResult): string {
  return [
    `Seed ${seed} failed:\n${failure}`,
    `Steps:\n${steps.join('\n')}`,
    `The operator's last lines:\n${logs.slice(-LOG_LINES).join('\n')}`,
    `Replay: npm run chaos -- --from ${seed} --seeds 1 --rounds ${rounds}\n`,
  ].join('\n\n');
}
