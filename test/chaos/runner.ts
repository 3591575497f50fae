import { Teardown } from '../../src/runtime/teardown.js';
import type { SeedResult } from './run.js';

const LOG_LINES = 30;
export const API_SERVER_FLAGS = ['--enable-priority-and-fairness=false'];

/** Servers that run one seed at a time. */
type Lane = (seed: number, rounds: number, count: (kind: string) => void) => Promise<SeedResult>;

export interface Suite {
  /** The flags of `npm run chaos` that choose it. */
  readonly flags: readonly string[];
  /** Starts what all lanes share, and resolves to the way to start one. */
  readonly prepare: (teardown: Teardown) => Promise<() => Promise<Lane>>;
}

export interface ChaosOptions {
  readonly from: number;
  readonly seeds: number;
  readonly rounds: number;
  readonly lanes: number;
  readonly print: (text: string) => void;
}

export interface ChaosResult {
  /** An account of each seed that failed. */
  readonly failures: Map<number, string>;
  /** How often each kind of change and fault really took effect. */
  readonly counts: Map<string, number>;
}

export async function runChaos(
  suite: Suite,
  { from, seeds, rounds, lanes, print }: ChaosOptions,
): Promise<ChaosResult> {
  const { failures, counts }: ChaosResult = { failures: new Map(), counts: new Map() };
  const count = (kind: string): void => void counts.set(kind, (counts.get(kind) ?? 0) + 1);
  const waiting = Array.from({ length: seeds }, (_, index) => from + index);
  const startedAt = performance.now();
  let done = 0;

  const work = async (lane: Lane): Promise<void> => {
    for (let seed = waiting.shift(); seed !== undefined; seed = waiting.shift()) {
      const seedStartedAt = performance.now();
      const result = await lane(seed, rounds, count);
      const failed = result.failure !== undefined;
      if (failed) failures.set(seed, accountOf(suite, seed, rounds, result));
      const outcome = `seed ${seed} ${failed ? 'FAILED' : 'passed'} in ${since(seedStartedAt)}`;
      print(`[${++done}/${seeds}, ${since(startedAt)}] ${outcome}`);
      if (failed) print(accountOf(suite, seed, rounds, result));
    }
  };

  const teardown = new Teardown();
  try {
    const startLane = await suite.prepare(teardown);
    const ends = await Promise.allSettled(
      Array.from({ length: Math.min(lanes, seeds) }, async () => work(await startLane())),
    );
    for (const end of ends) if (end.status === 'rejected') throw end.reason;
  } finally {
    await teardown.run();
  }
  for (const kind of [...counts.keys()].sort()) print(`${String(counts.get(kind)).padStart(7)}  ${kind}`);
  print(`${seeds - failures.size} of ${seeds} seeds passed in ${since(startedAt)}.`);
  return { failures, counts };
}

const since = (start: number): string => `${((performance.now() - start) / 1000).toFixed(1)} s`;

function accountOf(
  { flags }: Suite,
  seed: number,
  rounds: number,
  { failure, steps, logs }: SeedResult,
): string {
  return [
    `Seed ${seed} failed:\n${failure}`,
    `Steps:\n${steps.join('\n')}`,
    `The operator's last lines:\n${logs.slice(-LOG_LINES).join('\n')}`,
    `Replay: npm run chaos -- ${[...flags, '--from'].join(' ')} ${seed} --seeds 1 --rounds ${rounds}\n`,
  ].join('\n\n');
}
