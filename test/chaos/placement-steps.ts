import { isSet, placementOf, type Model } from './model.js';
import type { Timeline } from './timeline.js';

/** One thing that must be true for a policy to reach a cluster by some route. */
type Condition = (model: Model) => boolean;

/** The steps that may have made something true, and those that may have made it false. */
export interface Switches {
  readonly on: readonly number[];
  readonly off: readonly number[];
}

export interface PlacementSteps {
  readonly placed: Switches;
  /** By a binding's override. */
  readonly enforced: Switches;
}

function conditionsOf(
  models: readonly Model[],
  root: string,
  cluster: string,
  goal: keyof PlacementSteps,
): Condition[] {
  const bindings = new Map(
    models.flatMap(({ bindings }) => [...bindings].map((entry) => [JSON.stringify(entry), entry] as const)),
  );
  const routes = [...bindings.values()].flatMap(([name, { placement, subjects }]) =>
    subjects.map((subject): Condition[] => [
      ({ bindings }) => {
        const binding = bindings.get(name);
        if (binding?.placement !== placement || !binding.subjects.includes(subject)) return false;
        return goal === 'enforced' ? binding.enforces : !binding.restricted;
      },
      ({ sets }) => {
        if (!isSet(subject)) return subject === root;
        const set = sets.get(subject);
        return !!set?.members.includes(root) && !set.exclusions[root]?.includes(cluster);
      },
      ({ placements }) => placements.has(placement),
      ({ pages }) => [...pages].some(([page, on]) => placementOf(page) === placement && on.includes(cluster)),
    ]),
  );
  return routes.filter((route) => route.every((condition) => models.some(condition))).flat();
}

/**
 * The steps that may have changed whether, or how, a policy reaches a cluster in the eyes of the operator. Its watches
 * lag each other, so it can see a route whose parts never existed at the same time, and miss one that is whole.
 */
export function placementSteps(timeline: Timeline, root: string, cluster: string): PlacementSteps {
  const switchesOf = (conditions: readonly Condition[]): Switches => ({
    on: timeline.changes((before, after) => conditions.some((holds) => !holds(before) && holds(after))),
    off: timeline.changes((before, after) => conditions.some((holds) => holds(before) && !holds(after))),
  });
  const models = timeline.models();
  return {
    placed: switchesOf([
      ...conditionsOf(models, root, cluster, 'placed'),
      ({ policies }) => policies.get(root)?.disabled === false,
      (model) => !model.isExempt(root, cluster),
    ]),
    enforced: switchesOf(conditionsOf(models, root, cluster, 'enforced')),
  };
}
