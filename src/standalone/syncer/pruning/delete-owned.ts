import { stringAt, type JsonObject } from '../../../api/json.js';
import { isTerminating, versionOf } from '../../../api/object.js';
import { isConflict } from '../../../kube/errors.js';
import type { Member, OwnedObject } from '../../providers/provider.js';

/** `undefined` once it is gone. Another object under its name is not ours, and a kind that is not served has none. */
export async function readOwned(object: OwnedObject, member: Member): Promise<JsonObject | undefined> {
  const resource = await member.resourceOf(object.apiVersion, object.kind);
  const live = resource && (await member.live.get(resource, object));
  return live && versionOf(live).uid === object.uid ? live : undefined;
}

export async function definedKindOf(crd: OwnedObject, member: Member): Promise<string | undefined> {
  return stringAt(await readOwned(crd, member), 'spec', 'names', 'kind');
}

/** Deletes by uid. Resolves to whether the object is gone, and so to false while a finalizer holds it. */
export async function deleteOwned(object: OwnedObject, member: Member): Promise<boolean> {
  const live = await readOwned(object, member);
  const resource = live && (await member.resourceOf(object.apiVersion, object.kind));
  if (!live || !resource) return true;
  if (isTerminating(live)) return false;
  return member.delete(resource, object).catch((error: unknown) => {
    if (isConflict(error)) return true;
    throw error;
  });
}
