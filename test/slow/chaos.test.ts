import { expect, test } from 'vitest';
import { HUB_ONLY, WINDOWS } from '../chaos/lanes.js';
import { runChaos, type Suite } from '../chaos/runner.js';
import { STANDALONE } from '../chaos/standalone/lanes.js';
import { withRealPostgres } from '../support/postgres.js';

// `npm run chaos` sets these, and then only the suite that it names is run.
const { CHAOS_SUITE, CHAOS_FROM = '1', CHAOS_SEEDS, CHAOS_ROUNDS = '1', CHAOS_LANES = '2' } = process.env;
const onDemand = CHAOS_SEEDS !== undefined;
const timeout = onDemand ? 0 : 300_000;
const isChosen = (suite: string): boolean => (CHAOS_SUITE ?? suite) === suite;

async function passes(suite: Suite, seeds: number) {
  const { failures } = await runChaos(suite, {
    from: Number(CHAOS_FROM),
    seeds: Number(CHAOS_SEEDS ?? seeds),
    rounds: Number(CHAOS_ROUNDS),
    lanes: Number(CHAOS_LANES),
    print: (text) => void (onDemand && process.stderr.write(`${text}\n`)),
  });
  expect([...failures.keys()], onDemand ? 'failed seeds' : [...failures.values()].join('\n')).toEqual([]);
}

// The first seeds include an API server restart and a kill -9.
if (isChosen('hub'))
  withRealPostgres(
    'the hub converges, and nothing is lost, under random changes and faults',
    () => passes(HUB_ONLY, 3),
    timeout,
  );

// Every seed rolls a revision back and has windows.
if (isChosen('windows'))
  withRealPostgres(
    'nothing changes behind a shut window, and a rollback restores what each cluster had',
    () => passes(WINDOWS, 3),
    timeout,
  );

// The first seeds include a CRD and a restore of the hub.
if (isChosen('standalone'))
  test(
    'members keep what is wanted, lose what is not, and are reported truly',
    () => passes(STANDALONE, 2),
    timeout,
  );
