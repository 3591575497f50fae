import { expect } from 'vitest';
import { runChaos } from '../chaos/runner.js';
import { withRealPostgres } from '../support/postgres.js';

// `npm run chaos` sets these. The first seeds include an API server restart and a kill -9.
const { CHAOS_FROM = '1', CHAOS_SEEDS, CHAOS_ROUNDS = '1', CHAOS_LANES = '2' } = process.env;
const onDemand = CHAOS_SEEDS !== undefined;

withRealPostgres(
  'the hub converges, and nothing is lost, under random changes and faults',
  async () => {
    const { failures } = await runChaos({
      from: Number(CHAOS_FROM),
      seeds: Number(CHAOS_SEEDS ?? 3),
      rounds: Number(CHAOS_ROUNDS),
      lanes: Number(CHAOS_LANES),
      print: (text) => void (onDemand && process.stderr.write(`${text}\n`)),
    });
    expect([...failures.keys()], onDemand ? 'failed seeds' : [...failures.values()].join('\n')).toEqual([]);
  },
  onDemand ? 0 : 300_000,
);
