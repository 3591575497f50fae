import { metadataOf, versionOf } from '../../src/api/object.js';
import { POLICY_ROLLOUTS } from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS, rolloutStatusSchema } from '../../src/api/rollout-status.js';
import { GATED_WAVE, type Inputs } from './inputs.js';
import type { Act } from './timeline.js';

async function read({ scene }: Inputs, name: string) {
  const rollout = await scene.get(POLICY_ROLLOUTS, name);
  if (!rollout) throw new Error(`Something deleted the PolicyRollout ${name}.`);
  const { annotations = {} } = metadataOf(rollout);
  return {
    uid: versionOf(rollout).uid,
    annotations,
    status: rolloutStatusSchema.parse(rollout.status ?? {}),
  };
}

async function annotate(inputs: Inputs, name: string, key: string, value: number, act: Act): Promise<string> {
  const step = inputs.ledger.timeline.act(act);
  await inputs.scene.patch(POLICY_ROLLOUTS, name, { metadata: { annotations: { [key]: String(value) } } });
  return `#${step} ${name} ${key}=${value}`;
}

/** Approves the revision that the rollout shows. An annotation that already has that number is no new approval. */
export async function approveWave(inputs: Inputs, name: string): Promise<string | undefined> {
  if (inputs.model.rollouts.get(name)?.gated.length === 0) return undefined;
  const { uid, annotations, status } = await read(inputs, name);
  const [key, { revision }] = [ROLLOUT_ANNOTATIONS.approveWave(GATED_WAVE), status];
  if (revision === 0 || annotations[key] === String(revision)) return undefined;
  return annotate(inputs, name, key, revision, { kind: 'wave approval', rollout: name, uid, revision });
}

/** Approves the removals that the rollout holds, if it holds any. */
export async function approveRemovals(inputs: Inputs, name: string): Promise<string | undefined> {
  if (inputs.model.rollouts.get(name)?.maxRemovals === undefined) return undefined;
  const { removals } = (await read(inputs, name)).status;
  if (!removals?.held) return undefined;
  const act: Act = { kind: 'removal approval', rollout: name, clusters: removals.sample ?? [] };
  const done = await annotate(inputs, name, ROLLOUT_ANNOTATIONS.approveRemovals, removals.id, act);
  return `${done} for ${act.clusters.join()}`;
}

export async function approveAll(inputs: Inputs): Promise<string[]> {
  const done: (string | undefined)[] = [];
  for (const name of inputs.model.rollouts.keys())
    done.push(await approveWave(inputs, name), await approveRemovals(inputs, name));
  return done.filter((line) => line !== undefined);
}
