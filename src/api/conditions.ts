import { z } from 'zod';
import { valueAt, type JsonObject } from './json.js';
import { formatTime } from './time.js';

const conditionSchema = z.object({
  type: z.string(),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string().default(''),
  message: z.string().default(''),
  observedGeneration: z.number().optional(),
  lastTransitionTime: z.string().optional(),
});

export type Condition = Readonly<z.infer<typeof conditionSchema>>;

/** Conditions that cannot be read count as absent. */
export function conditionsOf(object: JsonObject | undefined): readonly Condition[] {
  return z.array(conditionSchema).safeParse(valueAt(object, 'status', 'conditions')).data ?? [];
}

/** Others' conditions stay, and a transition time moves only when the status does. */
export function withConditions(
  existing: readonly Condition[],
  wanted: readonly Condition[],
  now: number,
): Condition[] {
  const merged = new Map(existing.map((condition) => [condition.type, condition]));
  for (const condition of wanted) {
    const before = merged.get(condition.type);
    const since = before?.status === condition.status ? before.lastTransitionTime : undefined;
    merged.set(condition.type, { ...condition, lastTransitionTime: since ?? formatTime(now) });
  }
  return [...merged.values()];
}
