import { z } from 'zod';
import { effectiveDefinition } from '../api/effective-definition.js';
import { decodeObject } from '../api/json-codec.js';
import { stringAt, type JsonObject } from '../api/json.js';
import { leftoversSchema } from '../api/leftovers.js';
import { stringMapSchema } from '../api/object.js';
import { definitionsOf } from '../api/policy.js';
import { hubErrorOf } from '../api/replica-outcome.js';
import {
  complianceOfMessage,
  detailOf,
  isTemplateErrorMessage,
  nanosOfEventName,
  parseReplicaStatus,
  type HistoryEntry,
  type TemplateDetail,
} from '../api/replica-status.js';
import type { Rollout } from '../api/rollout.js';
import { parseTime } from '../api/time.js';
import { truncateBytes } from '../runtime/event-recorder.js';

const MAX_MESSAGE_BYTES = 400;
/** An agent can file one report twice, under times this close. */
const SAME_REPORT_NANOS = 5000n;

const receiptSchema = z.object({
  /** The rollout's uid. */
  rollout: z.string(),
  revision: z.number(),
  /** By the hub's clock. */
  at: z.string(),
  /** For each template that owes a report: the time, by the cluster's clock, of its newest one at delivery. */
  after: stringMapSchema,
  /** Going back to the content before it would change just the templates in `after`. */
  reversible: z.literal(true).optional(),
  /** The write undid this revision, and put earlier content back. */
  restored: z.literal(true).optional(),
  /** Stands for the content that it undid, so that a rollout which is recreated does not deliver that again. */
  undid: z.string().optional(),
  /** What going back leaves on the cluster. A list that cannot be read does not void the receipt. */
  leftovers: leftoversSchema.optional().catch(undefined),
});

/** Written on a replica together with a staged change, in the same request. */
export type Receipt = Readonly<z.infer<typeof receiptSchema>>;

export interface JudgedReceipt extends Receipt {
  /** Absent while any template is silent, pending, or has yet to report on this change. */
  readonly verdict: 'Compliant' | 'NonCompliant' | undefined;
  readonly message: string;
  /** What a `NonCompliant` verdict rests on. Only an `enforced` violation is expected to end by itself. */
  readonly cause?: 'template-error' | 'inform' | 'enforced';
  /** When each template was last anything but compliant. */
  readonly lapses: string;
  /** For a reversible one: the `after` of the write that would go back. It saves a rollback reading the replica. */
  readonly afterReverse?: Receipt['after'];
}

/** Whether the replica has content of this rollout's that no completed revision has proven. */
export function isUnproven(receipt: Receipt | undefined, { uid, status }: Rollout): boolean {
  return receipt?.rollout === uid && !receipt.restored && receipt.revision > status.completedRevision;
}

/** Whether the receipt is this rollout's, from after the revision that its rollback goes back to. */
export function isWithinRollback(receipt: Receipt | undefined, { uid, status }: Rollout): boolean {
  return receipt?.rollout === uid && receipt.revision > (status.rollback?.toRevision ?? Infinity);
}

export function parseReceipt(text: string | undefined): Receipt | undefined {
  try {
    return text === undefined ? undefined : receiptSchema.parse(decodeObject(text));
  } catch {
    return undefined;
  }
}

/** In nanoseconds by the cluster's clock, which is only ever compared with itself. */
export function timeOfEntry(entry: HistoryEntry | undefined): bigint {
  return (
    nanosOfEventName(entry?.eventName) ??
    BigInt(parseTime(entry?.lastTimestamp ?? undefined) ?? 0) * 1_000_000n
  );
}

/** The mark for a template that is about to change: only a later report counts. */
export function markAt(detail: TemplateDetail | undefined): string {
  return timeOfEntry(detail?.history?.[0]).toString();
}

export function owesReport(
  { after }: Receipt,
  template: string,
  detail: TemplateDetail | undefined,
): boolean {
  if (!Object.hasOwn(after, template)) return false;
  const [newest] = detail?.history ?? [];
  const mark = BigInt(/^\d+$/.exec(after[template] ?? '')?.[0] ?? 0);
  return !newest || (mark > 0n && timeOfEntry(newest) <= mark + SAME_REPORT_NANOS);
}

function isEnforced(definition: JsonObject, action: string | undefined): boolean {
  const effective = stringAt(effectiveDefinition(definition, action), 'spec', 'remediationAction') ?? action;
  return effective?.toLowerCase() === 'enforce';
}

type Violation = Required<Pick<JudgedReceipt, 'cause' | 'message'>>;

function violationOf(enforced: boolean, detail?: TemplateDetail): Violation {
  const message = detail?.history?.[0]?.message ?? '';
  if (isTemplateErrorMessage(message)) return { cause: 'template-error', message };
  return { cause: enforced ? 'enforced' : 'inform', message };
}

/**
 * A replica's status has no generation, so a verdict counts only if it came after the receipt's marks. A hub
 * template's error needs no report, and an agent does not repeat one that it has made before. A violation on a
 * replica whose enforcement `isSuspended` counts as enforced, because the next window may repair it.
 */
export function judge(
  receipt: Receipt,
  replica: JsonObject,
  status = parseReplicaStatus(replica),
  isSuspended = false,
): JudgedReceipt {
  const action = stringAt(replica, 'spec', 'remediationAction');
  const templates = definitionsOf(replica).map((definition = {}) => {
    const name = stringAt(definition, 'metadata', 'name') ?? '';
    const detail = detailOf(status, name);
    const isChanged = Object.hasOwn(receipt.after, name);
    return { definition, detail, owes: owesReport(receipt, name, detail), isChanged };
  });
  const isOwing = templates.some(({ owes }) => owes);
  const violations = templates.flatMap(({ definition, detail, owes, isChanged }): Violation[] => {
    const error = hubErrorOf(definition);
    if (error) return [{ cause: 'template-error', message: `NonCompliant; template-error; ${error}` }];
    // An existing violation may be the very thing that the change is about to fix.
    const counts = detail?.compliant === 'NonCompliant' && (isChanged ? !owes : !isOwing);
    return counts ? [violationOf(isSuspended || isEnforced(definition, action), detail)] : [];
  });
  const violation = violations.find(({ cause }) => cause !== 'enforced') ?? violations[0];
  const isCompliant = !isOwing && templates.every(({ detail }) => detail?.compliant === 'Compliant');
  const lapses = templates.map(({ detail }) =>
    timeOfEntry(detail?.history?.find(({ message }) => complianceOfMessage(message) !== 'Compliant')),
  );
  return {
    ...receipt,
    verdict: violation ? 'NonCompliant' : isCompliant ? 'Compliant' : undefined,
    cause: violation?.cause,
    message: truncateBytes(violation?.message ?? '', MAX_MESSAGE_BYTES),
    lapses: lapses.join(),
    ...(receipt.reversible && {
      afterReverse: Object.fromEntries(
        Object.keys(receipt.after).map((name) => [name, markAt(detailOf(status, name))]),
      ),
    }),
  };
}
