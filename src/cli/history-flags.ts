// The flags that `history` and `report` share.
import { InvalidArgumentError, type Command, type Option } from 'commander';
import { isStorableTime, parseDateOrTime } from '../history/micros.js';
import { listFlag, secondsOf } from './flag-values.js';

/** A date, a time, or a duration such as `1h30m` that is counted back from now. */
export function parseMoment(text: string, nowMs: number): bigint {
  const seconds = secondsOf(text);
  const micros = seconds === undefined ? parseDateOrTime(text) : BigInt(nowMs) * 1000n - seconds * 1_000_000n;
  if (micros === undefined || !isStorableTime(micros))
    throw new InvalidArgumentError(
      'Use a duration such as 90m or 7d, a date such as 2025-01-31, or a time with its zone, such as 2025-01-31T09:00:00Z.',
    );
  return micros;
}

/** An empty name, as from an unset shell variable, must not widen the answer to everything. */
export function namesFlag(name: string, description: string): Option {
  const flag = listFlag(name, description).default([], 'all');
  const append = flag.parseArg;
  return flag.argParser((text, earlier: readonly string[]) => {
    if (!/[^\s,]/.test(text)) throw new InvalidArgumentError('Give at least one name.');
    return append?.(text, earlier) ?? earlier;
  });
}

export function addDatabaseFlags(command: Command): Command {
  return command
    .option('--database-url <url>', "the database (default: DATABASE_URL, else the hub's Secret)")
    .option('--kubeconfig <file>', "the hub's kubeconfig, for reading the Secret governance-policy-database")
    .option('--context <name>', 'the kubeconfig context to use')
    .option('-n, --namespace <name>', 'the namespace of the Secret', 'open-cluster-management');
}
