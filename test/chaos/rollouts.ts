import { POLICY_ROLLOUTS } from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { waitFor } from '../../src/sandbox/wait-for.js';
import { POLICY_NAMES, type ModelRollout } from './model.js';
import type { Inputs } from './inputs.js';
import type { Random } from './random.js';

/** Puts a policy that has no rollout under one, and prefers a policy that has replicas to hold. */
export function createRollout(inputs: Inputs, random: Random): Promise<string> | undefined {
  const { model } = inputs;
  const free = POLICY_NAMES.filter((name) => !model.rollouts.has(name));
  const placed = free.filter((name) => model.targets(name).length > 0);
  if (free.length === 0) return undefined;
  const canaries = random.some(model.clusters, 0.25);
  const gated = random.some(model.clusters, 0.8).filter((cluster) => !canaries.includes(cluster));
  return inputs.rollout(random.pick(placed.length > 0 ? placed : free), {
    canaries,
    gated,
    paused: random.chance(0.3),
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

/** Leaves each rollout gone, or without waves, or with one wave that `approveAll` lets through. */
export async function releaseRollouts(inputs: Inputs, random: Random): Promise<string[]> {
  const open: ModelRollout = { canaries: [], gated: [], paused: false };
  const ends = [undefined, open, { ...open, gated: inputs.model.clusters }];
  const done: string[] = [];
  for (const name of [...inputs.model.rollouts.keys()])
    done.push(`release a rollout: ${await inputs.rollout(name, random.pick(ends))}`);
  return done;
}

export async function approveAll(inputs: Inputs): Promise<void> {
  for (const name of inputs.model.rollouts.keys()) await inputs.approve(name);
}
