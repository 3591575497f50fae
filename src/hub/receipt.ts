import { z } from 'zod';
import { decodeObject } from '../api/json-codec.js';
import { stringAt, type JsonObject } from '../api/json.js';
import { stringMapSchema } from '../api/object.js';
import { definitionsOf } from '../api/policy.js';
import {
  complianceOfMessage,
  detailOf,
  nanosOfEventName,
  parseReplicaStatus,
  type HistoryEntry,
  type TemplateDetail,
} from '../api/replica-status.js';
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
});

/** Written on a replica together with a staged change, in the same request. */
export type Receipt = Readonly<z.infer<typeof receiptSchema>>;

export interface JudgedReceipt extends Receipt {
  /** Absent while any template is silent, pending, or has yet to report on this change. */
  readonly verdict: 'Compliant' | 'NonCompliant' | undefined;
  readonly message: string;
  /** When each template was last anything but compliant. */
  readonly lapses: string;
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

/** A replica's status has no generation, so a verdict counts only if it came after the receipt's marks. */
export function judge(receipt: Receipt, replica: JsonObject): JudgedReceipt {
  const status = parseReplicaStatus(replica);
  const templates = definitionsOf(replica).map((definition) => {
    const name = stringAt(definition, 'metadata', 'name') ?? '';
    const detail = detailOf(status, name);
    return { detail, owes: owesReport(receipt, name, detail), isChanged: Object.hasOwn(receipt.after, name) };
  });
  const isOwing = templates.some(({ owes }) => owes);
  // A standing violation may be the very thing that the change is about to mend.
  const failing = templates.find(
    ({ detail, owes, isChanged }) => detail?.compliant === 'NonCompliant' && (isChanged ? !owes : !isOwing),
  );
  const isCompliant = !isOwing && templates.every(({ detail }) => detail?.compliant === 'Compliant');
  const lapses = templates.map(({ detail }) =>
    timeOfEntry(detail?.history?.find(({ message }) => complianceOfMessage(message) !== 'Compliant')),
  );
  return {
    ...receipt,
    verdict: failing ? 'NonCompliant' : isCompliant ? 'Compliant' : undefined,
    message: truncateBytes(failing?.detail?.history?.[0]?.message ?? '', MAX_MESSAGE_BYTES),
    lapses: lapses.join(),
  };
}
