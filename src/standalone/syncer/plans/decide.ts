import { encodeJson } from '../../../api/json-codec.js';
import { jsonEqual } from '../../../api/json.js';
import {
  withoutPositions,
  type PlannedChange,
  type PlanStatus,
  type TemplatePlan,
} from '../../../api/policy-plan.js';
import type { Change, Plan } from '../../providers/provider.js';
import { truncated } from '../../providers/reports.js';

/** For all the templates of one replica together. */
export const MAX_PLAN_BYTES = 128 * 1024;
const MAX_DIFF_BYTES = 8 * 1024;
const MAX_NOTE_BYTES = 1024;

/** A template's plan as its provider gave it. */
export interface EvaluatedPlan extends Plan {
  readonly generation: number;
}

const sizeOf = (value: object): number => Buffer.byteLength(encodeJson({ ...value })) + 1;

/**
 * Cuts the plans to `maxBytes`. Naming an object comes before showing another's diff, so the diffs get only the room
 * that is left once all the changes have theirs.
 */
function within<T extends Plan>(plans: readonly T[], maxBytes: number): T[] {
  let room = maxBytes;
  const fits = (value: object): boolean => sizeOf(value) <= room && (room -= sizeOf(value)) >= 0;
  return plans
    .map((plan) => {
      const short = plan.changes.map(({ diff, note, ...change }) => ({
        change: { ...change, note: note && truncated(note, MAX_NOTE_BYTES) },
        diff: diff && truncated(diff, MAX_DIFF_BYTES),
      }));
      const end = short.findIndex(({ change }) => !fits(change));
      return { plan, kept: end < 0 ? short : short.slice(0, end) };
    })
    .map(({ plan, kept }) => ({
      ...plan,
      changes: kept.map(({ change, diff }) => (diff && fits({ diff }) ? { ...change, diff } : change)),
      omitted: (plan.omitted ?? 0) + plan.changes.length - kept.length || undefined,
    }));
}

/** What is kept in memory of one template's plan. */
export function boundedPlan(plan: Plan, generation: number): EvaluatedPlan {
  return { ...plan, ...within([plan], MAX_PLAN_BYTES)[0], generation };
}

/** An object cannot be created in a missing namespace, unless the same policy creates that too. */
function settled(
  { lacksNamespace, ...change }: Change,
  created: ReadonlySet<string | undefined>,
): PlannedChange {
  const namespace = change.object?.namespace;
  if (!lacksNamespace || created.has(namespace)) return change;
  return {
    action: 'none',
    object: change.object,
    note: `It is created only once something else has made the namespace ${namespace ?? ''}.`,
  };
}

export function templatePlansOf(
  plans: readonly (EvaluatedPlan & { readonly name: string })[],
): TemplatePlan[] {
  const created = new Set(
    plans
      .flatMap(({ changes }) => changes)
      .filter(
        ({ action, object }) =>
          action === 'create' && object?.apiVersion === 'v1' && object.kind === 'Namespace',
      )
      .map(({ object }) => object?.name),
  );
  const whole = plans.map((plan) => ({
    ...plan,
    changes: plan.changes.map((change) => settled(change, created)),
  }));
  return within(whole, MAX_PLAN_BYTES);
}

/** A diff's unchanged lines are no part of the change, and must not cause a write. */
export function isSamePlan(one: PlanStatus, other: PlanStatus): boolean {
  const essenceOf = (status: PlanStatus): PlanStatus => ({
    ...status,
    templates: status.templates.map((template) => ({
      ...template,
      changes: template.changes.map(({ diff, ...change }) => ({
        ...change,
        diff:
          diff &&
          withoutPositions(diff)
            .filter((line) => /^[+-]/.test(line))
            .join('\n'),
      })),
    })),
  });
  return jsonEqual(essenceOf(one), essenceOf(other));
}
