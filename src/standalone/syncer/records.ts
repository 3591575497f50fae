import { z } from 'zod';
import { decodeObject } from '../../api/json-codec.js';
import { jsonObjectSchema, parseWith } from '../../api/object.js';

const stampFields = {
  /** The uid of the cluster's namespace on the hub. */
  membership: z.string(),
  /** The hub's counter when the template was taken on. Records of the first release have none. */
  checkpoint: z.number().optional(),
};

const ownedSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string(),
  name: z.string(),
  uid: z.string().min(1),
  created: z.boolean().optional(),
  nameIsSensitive: z.boolean().optional(),
});

const templateRecordSchema = z.object({
  format: z.literal(1),
  ...stampFields,
  id: z.string(),
  replica: z.string(),
  revision: z.string(),
  generation: z.number(),
  /** The generation that the hub has had a verdict on. */
  reported: z.number(),
  owned: z.array(ownedSchema).readonly(),
  state: jsonObjectSchema.optional(),
  /** The record outlasts its template by the prune delay, so that a template that returns carries on. */
  withdrawnAt: z.number().optional(),
});

const releasedSchema = z.object({
  object: ownedSchema,
  ...stampFields,
  /** When the prune delay began. */
  since: z.number(),
  /** The template that was last seen to want it. */
  heldBy: z.string().optional(),
});

const releaseRecordSchema = z.object({
  format: z.literal(1),
  id: z.string(),
  replica: z.string(),
  released: z.array(releasedSchema).readonly(),
});

/** Which hub, and how late a state of it, a record follows from. */
export type Stamp = Readonly<z.infer<z.ZodObject<typeof stampFields>>>;
/** What is known on the member of one template: whose it is, and what goes with it. */
export type TemplateRecord = Readonly<z.infer<typeof templateRecordSchema>>;
/** The objects that one template has given up, and that are neither pruned nor handed over yet. */
export type ReleaseRecord = Readonly<z.infer<typeof releaseRecordSchema>>;

export function parseRecord(text: string): TemplateRecord | ReleaseRecord {
  const object = decodeObject(text);
  return object.released === undefined
    ? parseWith(templateRecordSchema, object, 'the record')
    : parseWith(releaseRecordSchema, object, 'the record');
}
