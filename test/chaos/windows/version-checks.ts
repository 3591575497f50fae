import { valueAt } from '../../../src/api/json.js';
import { versionOf } from '../../../src/api/object.js';
import type { Content } from '../content.js';
import type { Model } from '../model.js';
import { replicaVersions, type Recording, type ReplicaVersion } from '../writes.js';
import type { Calendar } from './calendar.js';
import { describe, GOVERNED, isRenderOf, oldClusters, textOf, valueIn } from './policies.js';
import type { Rollback } from './revisions.js';

/** A faulty operator can repeat a write without end. */
const MAX_PROBLEMS = 20;

interface Evidence extends Recording {
  readonly calendar: Calendar;
  readonly rollbacks: readonly Rollback[];
  /** How long after a gate has shut a write that was decided before may still arrive. */
  readonly raceMs: number;
}

/** A version in which the operator changed what a cluster holds. */
interface Delivery extends ReplicaVersion {
  /** Each is `undefined` for no replica. `previous` is what the operator had left, whatever was done to it since. */
  readonly given: Content | undefined;
  readonly previous: Content | undefined;
  /** The earliest step that can have asked for it. */
  readonly since: number;
}

const numberOf = ({ object }: Pick<ReplicaVersion, 'object'>): number =>
  Number(versionOf(object).resourceVersion);

function deliveriesIn(evidence: Evidence): Delivery[] {
  const { timeline, byHand } = evidence;
  const replicas = new Map<string, { stored?: Content; left?: Content; placedAt: number }>();
  return replicaVersions(evidence).flatMap((version) => {
    const { cluster, root, isDeleted, object, step } = version;
    const state = replicas.get(`${cluster}/${root}`) ?? { placedAt: 0 };
    replicas.set(`${cluster}/${root}`, state);
    const [given, { stored, left: previous }] = [isDeleted ? undefined : version.content, state];
    state.stored = given;
    const { uid, resourceVersion } = versionOf(object);
    if (textOf(given) === textOf(stored) || byHand.has(isDeleted ? uid : resourceVersion)) return [];
    state.left = given;

    const first = (from: number, test: (model: Model) => boolean): number =>
      timeline.where(from, step, test)[0] ?? from;
    // The operator's view of a placement never goes back, so each delivery starts from the one before.
    if (root !== GOVERNED)
      state.placedAt = first(state.placedAt, (model) => model.targets(root).includes(cluster) !== isDeleted);
    const hasValue = (model: Model): boolean => {
      const policy = model.policies.get(root);
      return !!policy && valueIn(model, policy) === given?.value;
    };
    const editedAt = first(0, ({ policies }) => policies.get(root)?.revision === given?.revision);
    const since = Math.max(state.placedAt, ...(given ? [editedAt, first(0, hasValue)] : []));
    return [{ ...version, given, previous, since }];
  });
}

/** The rollback that was in force when the delivery arrived. */
function rollbackAt({ rollbacks }: Evidence, { root, step }: Delivery): Rollback | undefined {
  return rollbacks.find((one) => root === GOVERNED && one.step <= step && step < one.endStep);
}

const isRestore = ({ restores }: Rollback, { cluster, given }: Delivery): boolean =>
  textOf(given) === textOf(restores.get(cluster));

/** `undefined` if nothing let the delivery through. */
function passageOf(evidence: Evidence, delivery: Delivery): string | undefined {
  const { calendar, timeline, raceMs, rollbacks } = evidence;
  const { cluster, root, given, previous, since, step, at } = delivery;
  const views = calendar.views(cluster, root, since, step, at - raceMs);
  if (views.length > 0 && views.every(({ isOpen }) => isOpen)) return 'an open window';
  // An order to restore stands until the operator has seen the next change, which a fault may put off.
  const latest = rollbacks.findLast((one) => root === GOVERNED && one.step <= step);
  if (latest && isRestore(latest, delivery)) return 'a shut window, as a rollback';
  if (given && textOf(given) === textOf(previous)) return 'a shut window, as a repair';
  if (views.some(({ isOpen }) => isOpen)) return 'a window that opened or shut meanwhile';
  const isFirst = given && !previous && !oldClusters(timeline.model(0)).includes(cluster);
  return isFirst && views.some(({ admitsFirst }) => admitsFirst)
    ? 'a shut window, as a first policy'
    : undefined;
}

function* rollbackProblems(
  evidence: Evidence,
  delivery: Delivery,
  all: readonly Delivery[],
): Iterable<string> {
  const { timeline, rollouts, rollbacks, raceMs } = evidence;
  const { root, cluster, given, step, at } = delivery;
  const isUndone = (rollback: Rollback) => isRenderOf(timeline.model(rollback.step), GOVERNED, given);
  const current = rollbackAt(evidence, delivery);
  if (current && !isUndone(current) && !isRestore(current, delivery))
    yield `the rollback of #${current.step} was to restore ${describe(current.restores.get(cluster))}`;

  for (const rollback of rollbacks) {
    if (root !== GOVERNED || !isUndone(rollback) || (rollback.isRetried && step >= rollback.endStep))
      continue;
    const begun = rollouts.find(
      ({ object }) =>
        valueAt(object, 'status', 'revision') === rollback.revision && valueAt(object, 'status', 'rollback'),
    );
    if (!begun || numberOf(delivery) < numberOf(begun)) continue;
    // A write may be on its way when the rollback begins, but not to a replica that has been restored since.
    const wasRestored = all
      .slice(0, all.indexOf(delivery))
      .some(
        (one) =>
          one.root === root &&
          one.cluster === cluster &&
          numberOf(one) > numberOf(begun) &&
          isRestore(rollback, one),
      );
    if (wasRestored || at > begun.at + raceMs) yield `it was rolled back at #${rollback.step}`;
  }
}

/** Goes through every version that each replica ever had. `count` is told how each change passed its windows. */
export function problemsInVersions(evidence: Evidence, count: (kind: string) => void): string[] {
  const deliveries = deliveriesIn(evidence);
  const problems = deliveries.flatMap((delivery) => {
    const { cluster, root, given, since, step, at } = delivery;
    const passage = passageOf(evidence, delivery);
    if (passage) count(`checked: a change through ${passage}`);
    const time = new Date(performance.timeOrigin + at).toISOString().slice(11, 23);
    return [
      ...(passage ? [] : ['its window was shut']),
      ...rollbackProblems(evidence, delivery, deliveries),
    ].map(
      (reason) => `${cluster}/${root} got ${describe(given)} (#${since} to #${step}, ${time}): ${reason}`,
    );
  });
  return problems.slice(0, MAX_PROBLEMS);
}
