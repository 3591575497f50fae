import { z } from 'zod';
import { decodeObject, encodeJson } from './json-codec.js';
import { without } from './object.js';
import type { Policy } from './policy.js';
import { ANNOTATIONS } from './well-known.js';

const noteSchema = z.object({
  /** Present while enforcement is suspended. It has the values that were replaced, and `null` for an absent one. */
  suspended: z
    .object({
      action: z.string().nullable(),
      /** By position in `policy-templates`. */
      templates: z.record(z.string(), z.string().nullable()).optional(),
    })
    .optional(),
  /** When a replica that was still held got its enforcement back. */
  resumedAt: z.iso.datetime().optional(),
  /** When a new cluster began to get its first policies through a shut window. */
  firstAt: z.iso.datetime().optional(),
});

/** What maintenance windows have done to a replica. It is kept in one of the replica's annotations. */
export type WindowNote = Readonly<z.infer<typeof noteSchema>>;

export function windowNoteOf({ annotations }: Pick<Policy, 'annotations'>): WindowNote | undefined {
  const text = annotations?.[ANNOTATIONS.window];
  try {
    return text === undefined ? undefined : noteSchema.parse(decodeObject(text));
  } catch {
    return undefined;
  }
}

/** Sets the given fields of the note, and removes those that are `undefined`. */
export function withWindowNote(replica: Policy, fields: WindowNote): Policy {
  const text = encodeJson({ ...windowNoteOf(replica), ...fields });
  const { annotations = {} } = replica;
  if (text === (annotations[ANNOTATIONS.window] ?? '{}')) return replica;
  const others = without(annotations, ANNOTATIONS.window);
  return { ...replica, annotations: text === '{}' ? others : { ...others, [ANNOTATIONS.window]: text } };
}
