import { z } from 'zod';
import type { Json, JsonObject } from '../../../api/json.js';
import { metadataOf } from '../../../api/object.js';
import { isAuditorBehind, statusOf } from './status.js';

const markSchema = z.object({
  generation: z.number(),
  /** The `auditTimestamp` of the last audit that was of an earlier generation, or may have been. */
  outdated: z.string().optional(),
  /** When this generation was first seen. It is kept until the next audit, which may have been running by then. */
  changedAt: z.number().optional(),
});

/** An audit does not say which generation it judged, so this is stored from the moment that a constraint changes. */
type AuditMark = Readonly<z.infer<typeof markSchema>>;

/** The mark to store next. A constraint that never changed needs none. */
export function auditMarkAfter(
  stored: Json | undefined,
  constraint: JsonObject,
  now: number,
): AuditMark | undefined {
  const { generation } = metadataOf(constraint);
  if (generation <= 1) return undefined;
  const audit = statusOf(constraint)?.auditTimestamp ?? undefined;
  const mark = markSchema.safeParse(stored).data;
  // Gatekeeper's timestamps have whole seconds.
  if (mark?.generation !== generation) return { generation, outdated: audit, changedAt: now - (now % 1000) };
  if (isAuditorBehind(constraint)) return { ...mark, outdated: audit };
  if (mark.changedAt === undefined || audit === undefined || audit === mark.outdated) return mark;
  // The timestamp is an audit's start. Only one audit is judged by it, so a clock that is wrong costs one audit.
  return { generation, outdated: Date.parse(audit) < mark.changedAt ? audit : mark.outdated };
}

export function isAuditOutdated(mark: AuditMark | undefined, constraint: JsonObject): boolean {
  return mark?.outdated !== undefined && mark.outdated === statusOf(constraint)?.auditTimestamp;
}
