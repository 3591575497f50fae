import { isConflict } from '../../kube/errors.js';
import type { Member, OwnedObject } from '../providers/provider.js';

/** Deletes by uid, and resolves to whether all are gone. Another object under the same name is not ours. */
export async function prune(owned: readonly OwnedObject[], member: Member): Promise<boolean> {
  const failures: unknown[] = [];
  let allGone = true;
  for (const object of owned.toReversed()) {
    try {
      const resource = await member.resourceOf(object.apiVersion, object.kind);
      const live = resource && (await member.live.get(resource, object));
      if (resource && live && !(await member.delete(resource, object))) allGone = false;
    } catch (error) {
      if (!isConflict(error)) failures.push(error);
    }
  }
  if (failures.length > 0) throw new AggregateError(failures);
  return allGone;
}
