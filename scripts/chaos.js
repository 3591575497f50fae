// Runs the chaos test with other seeds than its own few. Vitest takes no flags of ours, so they go by environment.
import { Command, InvalidArgumentError } from 'commander';
import { startVitest } from 'vitest/node';

function positive(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a positive whole number.');
  return Number(text);
}

const { standalone, windows, seeds, from, rounds, lanes } = new Command('npm run chaos --')
  .option('--standalone', 'govern real members, and check what happens on them')
  .option('--windows', 'draw maintenance windows and rollbacks')
  .option('--seeds <count>', 'how many seeds to run', positive, 200)
  .option('--from <seed>', 'the first seed', positive, 1)
  .option('--rounds <count>', 'how many rounds of changes each seed makes', positive, 1)
  .option('--lanes <count>', 'how many hubs run seeds at once', positive, 3)
  .parse()
  .opts();

// With CI set, a missing PostgreSQL server is an error, and not a test that is left out.
Object.assign(process.env, {
  CHAOS_SUITE: standalone ? 'standalone' : windows ? 'windows' : 'hub',
  CHAOS_SEEDS: seeds,
  CHAOS_FROM: from,
  CHAOS_ROUNDS: rounds,
  CHAOS_LANES: lanes,
  CI: 'true',
});
// The Go servers trade memory for CPU, which is what limits a long run.
process.env.GOGC ??= '400';
await startVitest('test', ['test/slow/chaos.test.ts'], { run: true, project: ['slow'] });
