// An annotation carries no user, so a second one, its signature, says who set it.
import { isJsonArray, objectAt, stringAt, valueAt, type JsonObject } from './json.js';
import type { StringMap } from './object.js';
import type { Actor } from './rollout-history.js';
import { ROLLOUT_ANNOTATIONS } from './rollout-status.js';

const MAX_NAME_LENGTH = 253;

/** Whether the annotation approves or undoes something, so that the history says who set it. */
export function takesSignature(key: string): boolean {
  const { approveWave, approveRemovals, undo, undoNow } = ROLLOUT_ANNOTATIONS;
  return key.startsWith(approveWave('')) || key === approveRemovals || key === undo || key === undoNow;
}

/** `config/standalone/rollout-signatures.yaml` relies on the forms of this key and of its value. */
export const signatureKeyOf = (key: string): string => `by.${key}`;

/** It repeats the annotation's value, so that it says nothing of any later one. */
export const signatureOf = (value: string, user: string): string => `${value}:${user}`;

/** The field manager of each annotation that takes a signature. */
export function annotationManagersOf(rollout: JsonObject): StringMap {
  const entries = valueAt(rollout, 'metadata', 'managedFields');
  return Object.fromEntries(
    (isJsonArray(entries) ? entries : []).flatMap((entry) =>
      Object.keys(objectAt(entry, 'fieldsV1', 'f:metadata', 'f:annotations') ?? {})
        .map((field) => field.slice('f:'.length))
        .filter(takesSignature)
        .map((key): [string, string] => [key, stringAt(entry, 'manager') ?? '']),
    ),
  );
}

/** Cut by code points, since the server would store half of one as another character. */
const bounded = (name: string): string => Array.from(name).slice(0, MAX_NAME_LENGTH).join('');

/** Who gave the annotation its present value, as far as the object tells. */
export function actorOf(
  rollout: { readonly annotations: StringMap; readonly annotationManagers?: StringMap },
  key: string,
): Actor {
  const { annotations, annotationManagers } = rollout;
  const [lead, signature] = [signatureOf(annotations[key] ?? '', ''), annotations[signatureKeyOf(key)]];
  if (signature?.startsWith(lead) && signature !== lead)
    return { user: bounded(signature.slice(lead.length)) };
  const manager = annotationManagers?.[key];
  return manager ? { manager: bounded(manager) } : {};
}
