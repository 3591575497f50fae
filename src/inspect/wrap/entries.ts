import { encodeJson } from '../../api/json-codec.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import { groupOf } from '../../api/resources.js';
import { refusal, type InputObject } from './input-object.js';
import type { WrapOptions } from './options.js';
import { rawEntryOf } from './raw-entry.js';
import { moveSecret } from './secrets.js';
import { appliedBytes, kibibytes, OBJECT_BYTES, PART_BYTES } from './sizes.js';

/** What a hub Secret counts for at least, which keeps a policy well within its limit on lookups. */
const BYTES_PER_LOOKUP = 1024;

/** One object, ready for a ConfigurationPolicy. */
export interface Entry extends InputObject {
  /** The item of `object-templates`. */
  readonly template: JsonObject;
  /** The same item as text, if it has to travel in `object-templates-raw`. */
  readonly raw: string | undefined;
  /** What it reads. Only an entry that has some needs templates to run. */
  readonly hubSecrets: readonly JsonObject[];
  /** Its share of a policy. */
  readonly bytes: number;
  readonly prunes: boolean;
  readonly needsServerSide: boolean;
}

/** Throws for an object that is too large for a policy of its own. */
export function entryOf(input: InputObject, options: WrapOptions): Entry {
  const { object, source, title } = input;
  const { complianceType } = options;
  const { definition = object, hubSecrets = [], encryptedBytes = 0 } = moveSecret(input, options) ?? {};
  const template = {
    complianceType,
    // Other controllers add labels and annotations of their own.
    metadataComplianceType: complianceType === 'mustonlyhave' ? 'musthave' : undefined,
    objectDefinition: definition,
  };

  const raw = hubSecrets.length === 0 ? rawEntryOf(template) : undefined;

  const stored = Buffer.byteLength(encodeJson(raw ?? template)) + encryptedBytes;
  if (stored > OBJECT_BYTES) {
    const size = `${kibibytes(stored)}${encryptedBytes > 0 ? ' once encrypted' : ''}`;
    const reason = `${title} takes ${size}, and a policy can carry ${kibibytes(OBJECT_BYTES)}: make it smaller, or deliver it by other means`;
    throw refusal(source, [], reason);
  }
  const own = appliedBytes(raw ?? template);
  const applied = hubSecrets.reduce((most, { data = {} }) => Math.max(most, appliedBytes(data)), own);
  if (applied > PART_BYTES && !options.serverSide) {
    const reason = `${title} takes ${kibibytes(applied)}, and client-side apply has room for ${kibibytes(PART_BYTES)}: add --server-side, both here and to kubectl apply`;
    throw refusal(source, [], reason);
  }
  return {
    ...input,
    template,
    raw,
    hubSecrets,
    bytes: own + ','.length + Math.max(encryptedBytes, hubSecrets.length * BYTES_PER_LOOKUP),
    prunes:
      options.prune && stringAt(object, 'metadata', 'annotations', 'helm.sh/resource-policy') !== 'keep',
    needsServerSide: applied > PART_BYTES,
  };
}

/** An object goes with its Namespace and with its CRD, so those of a kept object are kept too. */
export function keepingContainers(entries: readonly Entry[]): Entry[] {
  const needed = new Set(
    entries
      .filter(({ prunes }) => !prunes)
      .flatMap(({ object }) => [
        `Namespace ${stringAt(object, 'metadata', 'namespace') ?? ''}`,
        `kind ${groupOf({ apiVersion: stringAt(object, 'apiVersion') ?? '' })}/${stringAt(object, 'kind') ?? ''}`,
      ]),
  );
  const provided = ({ object }: Entry): string =>
    object.kind === 'CustomResourceDefinition'
      ? `kind ${stringAt(object, 'spec', 'group') ?? ''}/${stringAt(object, 'spec', 'names', 'kind') ?? ''}`
      : `${stringAt(object, 'kind') ?? ''} ${stringAt(object, 'metadata', 'name') ?? ''}`;
  return entries.map((entry) => (needed.has(provided(entry)) ? { ...entry, prunes: false } : entry));
}
