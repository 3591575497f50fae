import { POLICY_ROLLOUTS } from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { waitFor } from '../../src/sandbox/wait-for.js';
import { POLICY_NAMES, SET_NAMES, type Model, type ModelRollout } from './model.js';
import type { Inputs } from './inputs.js';
import type { Random } from './random.js';

/** A rollout that holds nothing. */
export const OPEN: ModelRollout = { canaries: [], gated: [], paused: false };

/** Puts a policy or a set that has no rollout under one, and prefers one that has replicas to hold. */
export function createRollout(inputs: Inputs, random: Random): Promise<string> | undefined {
  const { model } = inputs;
  const free = [...POLICY_NAMES, ...SET_NAMES].filter((name) => !model.rollouts.has(name));
  const placed = free.filter((name) =>
    (model.sets.get(name)?.members ?? [name]).some((root) => model.targets(root).length > 0),
  );
  if (free.length === 0) return undefined;
  const canaries = random.some(model.clusters, 0.25);
  const gated = random.some(model.clusters, 0.7).filter((cluster) => !canaries.includes(cluster));
  return inputs.rollout(random.pick(placed.length > 0 ? placed : free), {
    canaries,
    gated,
    paused: random.chance(0.2),
    maxRemovals: random.pick([undefined, 0, 1]),
  });
}

/**
 * Waits until each rollout has decided anew, which shows that none is stuck. A retry is echoed only by a decision,
 * and unlike an edit of the spec it does not have the replicas built again, which would hide the flaw.
 */
export async function awaitDecisions(
  { scene, model }: Inputs,
  retry: string,
  timeoutMs: number,
): Promise<void> {
  for (const name of model.rollouts.keys()) {
    await scene.patch(POLICY_ROLLOUTS, name, {
      metadata: { annotations: { [ROLLOUT_ANNOTATIONS.retry]: retry } },
    });
    const hasDecided = async () => (await scene.statusOf(POLICY_ROLLOUTS, name))?.retry === retry;
    await waitFor(`the rollout ${name} to decide`, hasDecided, { timeoutMs });
  }
}

/** Leaves each rollout gone, or without waves, or with one wave and a limit that `approveAll` lets through. */
export async function releaseRollouts(inputs: Inputs, random: Random): Promise<string[]> {
  const done: string[] = [];
  for (const [name, { maxRemovals }] of [...inputs.model.rollouts]) {
    const end = random.pick([undefined, OPEN, { ...OPEN, gated: inputs.model.clusters, maxRemovals }]);
    done.push(`release a rollout: ${await inputs.rollout(name, end)}`);
  }
  return done;
}

/** Lifts or meets each requirement of a rollout in a documented way, those of deleted objects included. */
export async function releaseRequirements(inputs: Inputs, random: Random): Promise<string[]> {
  const { model, ledger } = inputs;
  const models = ledger.timeline.models();
  const done = model.namespaceRequires ? [await inputs.requireInNamespace(false)] : [];
  for (const [name, set] of [...model.sets])
    if (set.requires && random.chance(0.5))
      done.push(await inputs.set(name, { ...set, requires: undefined }));

  for (const root of new Set(models.flatMap(({ policies }) => [...policies.keys()]))) {
    const isAskedBySet = ({ sets }: Model) =>
      [...sets.values()].some(({ requires, members }) => requires && members.includes(root));
    const wasAskedBySet = models.some(isAskedBySet);
    if (!wasAskedBySet && !models.some(({ policies }) => policies.get(root)?.requires)) continue;
    const policy = model.policies.get(root);
    if (policy && !isAskedBySet(model) && random.chance(0.5))
      done.push(await inputs.policy(root, { ...policy, requires: wasAskedBySet ? false : undefined }));
    else if (!model.rollouts.has(root)) done.push(await inputs.rollout(root, OPEN));
  }
  return done.map((line) => `release a requirement: ${line}`);
}
