import { certainAsker, governorsOf, mayBeUngoverned } from './gates.js';
import { RemovalCounter } from './removals.js';
import { whyNotDelivered } from './waves.js';
import { replicaVersions, writesIn, type Recording, type ReplicaVersion, type Write } from './writes.js';

interface Traced {
  readonly recording: Recording;
  readonly versions: readonly ReplicaVersion[];
  readonly writes: readonly Write[];
}

type Problem = readonly [write: Write, reason: string];

/** A check of every version that each replica ever had. No wait can mend what it finds. */
export interface VersionCheck {
  readonly name: string;
  readonly problems: (traced: Traced) => Iterable<Problem>;
}

function describeWrite({ kind, cluster, root, content, since, step, at }: Write): string {
  const time = new Date(performance.timeOrigin + at).toISOString().slice(11, 23);
  return `${kind} of ${cluster}/${root} (revision ${String(content.revision)}, #${since} to #${step}, ${time})`;
}

/** One line for each replica, step and reason, since a faulty operator can repeat a write without end. */
function describeProblems(problems: Iterable<Problem>): string[] {
  const lines = new Map<string, string>();
  for (const [write, reason] of problems) {
    const key = `${write.cluster}/${write.root} ${write.step} ${reason}`;
    if (!lines.has(key)) lines.set(key, `${describeWrite(write)}: ${reason}`);
  }
  return [...lines.values()];
}

function* ungranted({ recording, versions, writes }: Traced): Iterable<Problem> {
  const { timeline } = recording;
  const removals = new RemovalCounter(recording);

  const whyNotGranted = (write: Write): string | undefined => {
    const { kind, root, cluster, since, step } = write;
    if (kind !== 'delete' && timeline.models(since, step).every((model) => model.isExempt(root, cluster)))
      return 'the cluster was exempt';
    const [asker, mayLackRollout] = [certainAsker(timeline, write), mayBeUngoverned(timeline, write)];
    if (mayLackRollout && !asker) return undefined;
    const rollouts = governorsOf(timeline, write);
    const required = mayLackRollout ? [`${asker} required a rollout, and there was none`] : [];
    const before = versions.slice(
      0,
      versions.findIndex(({ object }) => object === write.object),
    );
    const held =
      kind === 'delete'
        ? removals.whyNotRemoved(write, rollouts)
        : rollouts.map((rollout) => whyNotDelivered({ recording, before, write, rollout }));
    const reasons = [...held, ...required];
    return reasons.includes(undefined) ? undefined : [...new Set(reasons)].join(', or ');
  };

  for (const write of writes) {
    const reason = whyNotGranted(write);
    if (reason) yield [write, reason];
  }
}

function* uncaused({ writes }: Traced): Iterable<Problem> {
  for (const write of writes) for (const what of write.unexplained) yield [write, what];
}

export const VERSION_CHECKS: readonly VersionCheck[] = [
  { name: 'only what was granted', problems: ungranted },
  { name: 'only for a changed input', problems: uncaused },
];

/** `count` is told of each write, so that a run can show how much there was to check. */
export function problemsInVersions(recording: Recording, count?: (kind: string) => void): string[] {
  const versions = replicaVersions(recording);
  const writes = writesIn(recording, versions);
  for (const write of writes) {
    const isGated = !mayBeUngoverned(recording.timeline, write);
    count?.(`checked: ${write.kind} ${isGated ? 'under' : 'without'} a rollout`);
  }
  return VERSION_CHECKS.flatMap(({ name, problems }) =>
    describeProblems(problems({ recording, versions, writes })).map((problem) => `${name}: ${problem}`),
  );
}
