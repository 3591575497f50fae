import { z } from 'zod';
import { UserError } from '../api/errors.js';
import type { JsonObject } from '../api/json.js';
import { metadataSchema, parseWith, type ObjectName } from '../api/object.js';
import { ROLLOUT_ANNOTATIONS, rolloutStatusSchema } from '../api/rollout-status.js';
import { plainText } from './terminal.js';

/** Only what the command needs, so that it can show a rollout whose spec the operator finds invalid. */
const viewSchema = z.object({
  metadata: metadataSchema,
  spec: z.object({
    targetRef: z.object({ kind: z.string(), name: z.string() }),
    waves: z.array(z.object({ name: z.string(), approval: z.string().optional() })).default([]),
    paused: z.boolean().default(false),
  }),
  status: rolloutStatusSchema.prefault({}),
});

export type RolloutView = Readonly<z.infer<typeof viewSchema>>;

export function viewOf(object: JsonObject): RolloutView {
  return parseWith(viewSchema, object, 'The PolicyRollout');
}

/** False while the status describes an earlier spec, or has yet to take a retry into account. */
export function isObserved({ metadata, status }: RolloutView): boolean {
  const retry = metadata.annotations?.[ROLLOUT_ANNOTATIONS.retry];
  return status.observedGeneration === metadata.generation && (!retry || retry === status.retry);
}

export function noSuchRollout({ namespace, name }: ObjectName): UserError {
  return new UserError(
    `The namespace ${plainText(namespace)} has no rollout ${name}. List them with "policy-propagator rollout status".`,
  );
}
