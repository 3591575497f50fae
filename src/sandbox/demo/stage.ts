import { messageOf, UserError } from '../../api/errors.js';
import { shellWords } from '../../api/shell-words.js';
import { projectPath } from '../../api/project-path.js';
import type { Hub } from '../hub.js';
import { lastLines } from '../launch.js';
import type { OperatorProcess } from '../operator-process.js';
import { waitFor } from '../wait-for.js';
import type { Printer } from './printer.js';

export const CLUSTERS = ['dublin', 'toronto'] as const;
export type DemoCluster = (typeof CLUSTERS)[number];

/** What every step of the demo works with. */
export interface Stage {
  readonly hub: Hub;
  readonly members: Readonly<Record<DemoCluster, Hub>>;
  readonly operator: OperatorProcess;
  readonly databaseUrl: string;
  readonly print: Printer;
  readonly signal: AbortSignal;
}

export type Step = (stage: Stage) => Promise<void>;

/** Shows a `kubectl` command as it would be typed in the project's folder, and runs it. */
export async function kubectl({ hub, print, signal }: Stage, ...args: readonly string[]): Promise<string> {
  signal.throwIfAborted();
  print.command(shellWords(['kubectl', ...args]));
  return hub.kubectl(args.map((arg) => (/^examples(\/|$)/.test(arg) ? projectPath(arg) : arg)));
}

/** The same on a member, whose kubeconfig is shown by the name that `--keep` gives it. */
export async function kubectlOn(
  { members, print, signal }: Stage,
  cluster: DemoCluster,
  ...args: readonly string[]
): Promise<string> {
  signal.throwIfAborted();
  print.command(`kubectl --kubeconfig $${variableOf(cluster)} ${shellWords(args)}`);
  return members[cluster].kubectl(args);
}

/** The shell variable that stands for the path of a member's kubeconfig. */
export function variableOf(cluster: DemoCluster): string {
  return cluster.toUpperCase();
}

/** Waits for the operator to bring something about. If it does not, the error has the end of its log. */
export async function until<T>(
  { operator, signal }: Stage,
  what: string,
  probe: () => Promise<T | undefined | false>,
): Promise<T> {
  const probeWhileRunning = (): ReturnType<typeof probe> => {
    if (!operator.isRunning()) throw new Error('The operator exited.');
    return probe();
  };
  try {
    return await waitFor(what, probeWhileRunning, { timeoutMs: 30_000, signal });
  } catch (cause) {
    signal.throwIfAborted();
    throw new UserError(`${messageOf(cause)}\nThe operator's last output:\n${lastLines(operator)}`, {
      cause,
    });
  }
}
