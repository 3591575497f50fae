import { isSet, type Model, type ModelRollout } from './model.js';
import type { Timeline } from './timeline.js';
import type { Write } from './writes.js';

/*
 * The operator reads the gates from the server after it has seen a change and before it writes. So it has read each
 * object as that was at some step from `since` to `step`, though not all of them at the same one.
 */

/** One rollout, with one of the specs that it had. */
export interface Governor extends ModelRollout {
  readonly name: string;
  /** A rollout that is deleted and created again is another rollout. */
  readonly createdAt: number;
}

const lists = ({ sets }: Model, set: string, root: string): boolean =>
  sets.get(set)?.members.includes(root) ?? false;

export function creationOf(timeline: Timeline, rollout: string, step: number): number {
  return (timeline.where(0, step, ({ rollouts }) => !rollouts.has(rollout)).at(-1) ?? -1) + 1;
}

/** The rollouts that the write may have been made under. A set's rollout may still govern a former member. */
export function governorsOf(timeline: Timeline, { root, since, step }: Write): Governor[] {
  const earlier = timeline.models(0, step);
  return timeline
    .models(since, step)
    .flatMap(({ rollouts }, index) =>
      [...rollouts]
        .filter(([name]) =>
          rollouts.has(root) ? name === root : earlier.some((one) => lists(one, name, root)),
        )
        .map(([name, spec]) => ({ ...spec, name, createdAt: creationOf(timeline, name, since + index) })),
    );
}

export function mayBeUngoverned(timeline: Timeline, { root, since, step }: Write): boolean {
  const models = timeline.models(since, step);
  return models.some(({ rollouts }) =>
    [...rollouts.keys()].every((name) => name !== root && models.some((one) => !lists(one, name, root))),
  );
}

/** With shards, another takes the root over when its set gains or loses a rollout, and has caches of its own. */
export function mayChangeShard(timeline: Timeline, root: string, step: number): boolean {
  const models = timeline.models(0, step);
  return models.some(({ rollouts }) =>
    [...rollouts.keys()].some((name) => isSet(name) && models.some((one) => lists(one, name, root))),
  );
}

/** The names of the objects that ask for a rollout of the root. */
function askersIn(model: Model, root: string): string[] {
  return [
    ...(model.namespaceRequires ? [model.namespace] : []),
    ...(model.policies.get(root)?.requires ? [root] : []),
    ...[...model.sets].flatMap(([name, set]) => (set.requires && lists(model, name, root) ? [name] : [])),
  ];
}

/**
 * A requirement outlives its object through the replicas, so it is certain only for a replica that was written while
 * that object asked, and only while no other object has asked in its place.
 */
function formerAsker(timeline: Timeline, { root, step, earlier }: Write): string | undefined {
  if (!earlier) return undefined;
  const askers = new Set(timeline.models(earlier.since, step).flatMap((model) => askersIn(model, root)));
  const [asker] = askers;
  if (asker === undefined || askers.size > 1) return undefined;
  const asks = (model: Model): boolean => askersIn(model, root).includes(asker);
  const stillCounts = (model: Model): boolean => {
    if (asks(model)) return true;
    if (asker === model.namespace || model.policies.get(root)?.requires === false) return false;
    const object = model.policies.get(asker) ?? model.sets.get(asker);
    return !object || object.requires === true;
  };
  const isRecorded = timeline.models(earlier.since, earlier.step).every(asks);
  return isRecorded && timeline.models(earlier.step, step).every(stillCounts) ? asker : undefined;
}

/** The name of an object whose requirement of a rollout the operator cannot have missed. */
export function certainAsker(timeline: Timeline, write: Write): string | undefined {
  const askers = timeline.models(write.since, write.step).map((model) => askersIn(model, write.root));
  return askers[0]?.find((name) => askers.every((all) => all.includes(name))) ?? formerAsker(timeline, write);
}
