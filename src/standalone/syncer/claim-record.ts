import { newRecord } from './inventory.js';
import { pruneDelayOf } from './options.js';
import type { TemplateRecord } from './records.js';
import type { SyncerPass } from './pass.js';
import type { UsableTemplate } from './templates.js';

/** Resolves to the record for this revision of the template, or to that of the replica which has its name. */
export async function claimRecord(pass: SyncerPass, template: UsableTemplate): Promise<TemplateRecord> {
  const { inventory, checkpoint, replica, signal } = pass;
  const { id, revision } = template;
  const isAnothers = (record: TemplateRecord): boolean => record.replica !== replica.name;
  const seen = inventory.get(id);
  const isStamped = seen && (seen.checkpoint !== undefined || checkpoint.isForgotten(seen));
  if (seen && (isAnothers(seen) || (seen.revision === revision && isStamped))) return seen;

  const stamp = await checkpoint.advance(signal);
  const known = inventory.get(id) ?? resumedRecord(pass, template);
  if (known && isAnothers(known)) return known;
  const record = known
    ? {
        ...known,
        // A record from before a restore stays so until an evaluation has released what the hub has forgotten.
        ...(checkpoint.isForgotten(known) ? {} : stamp),
        revision,
        generation: known.generation + (known.revision === revision ? 0 : 1),
      }
    : newRecord(stamp, id, replica.name, revision);
  inventory.set(record);
  return record;
}

/** A template that returns unchanged within the prune delay, also in a renamed policy, keeps its state. */
function resumedRecord(
  { options, inventory, replica }: SyncerPass,
  { id, revision }: UsableTemplate,
): TemplateRecord | undefined {
  const earliest = options.runtime.clock.now() - pruneDelayOf(options);
  const last = inventory
    .withId(id)
    .find((record) => record.revision === revision && (record.withdrawnAt ?? 0) > earliest);
  return last && { ...last, replica: replica.name, reported: 0, withdrawnAt: undefined };
}
