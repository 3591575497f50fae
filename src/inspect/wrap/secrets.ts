import { MARKER_PREFIX } from '../../api/ciphertext.js';
import { encodeJson } from '../../api/json-codec.js';
import { objectAt, stringAt, type JsonObject } from '../../api/json.js';
import { without } from '../../api/object.js';
import { SECRETS } from '../../api/resources.js';
import { refusal, type InputObject } from './input-object.js';
import { ownMetadata, type WrapOptions } from './options.js';
import { appliedBytes, PART_BYTES } from './sizes.js';
import { digestOf } from './split.js';

const KEY = /^(?!\.$|\.\.)[\w.-]{1,253}$/;
/** For the marker's prefix, the padding and the rounding of base64. */
const BYTES_PER_CIPHERTEXT = 48;

/** One text that travels through the hub. */
interface Value {
  readonly field: 'data' | 'annotations';
  readonly key: string;
  readonly hubKey: string;
  readonly base64: string;
}

interface MovedSecret {
  /** The member's Secret, with a template in place of each value. */
  readonly definition: JsonObject;
  readonly hubSecrets: readonly JsonObject[];
  /** What the values add to a replica. */
  readonly encryptedBytes: number;
}

const encode = (text: string): string => Buffer.from(text).toString('base64');

function looksLikeTemplate(text: string): boolean {
  return ['{{', '<<hub', MARKER_PREFIX].some((mark) => text.includes(mark));
}

function stringsAt(object: JsonObject, ...path: string[]): [string, string][] {
  const map = objectAt(object, ...path) ?? {};
  return Object.keys(map).map((key) => [key, stringAt(map, key) ?? '']);
}

/** As on an API server, base64 may have line breaks, and `stringData` wins over `data`. */
function dataOf({ object, source, title }: InputObject): Value[] {
  const values = new Map<string, string>();
  for (const field of ['data', 'stringData'])
    for (const [key, text] of stringsAt(object, field)) {
      // A key that is not valid may be a value in the wrong place, so it is not quoted.
      if (!KEY.test(key))
        throw refusal(
          source,
          [field, key],
          `a key of ${title} may have only letters, digits, "-", "_" and "."`,
        );
      const base64 = field === 'data' ? text.replace(/[\r\n]/g, '') : encode(text);
      if (base64.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(base64))
        throw refusal(
          source,
          [field, key],
          `data.${key} of ${title} is not base64: encode it, or use stringData`,
        );
      values.set(key, base64);
    }
  return [...values].map(([key, base64]) => ({ field: 'data', key, hubKey: key, base64 }));
}

/**
 * A Secret's policy has to run templates, but what a member decrypts is never read as one. So an annotation that looks
 * like a template travels as a value. So does one that holds a copy of the Secret, as some deployment tools write.
 */
function annotationsOf({ object }: InputObject): Value[] {
  return stringsAt(object, 'metadata', 'annotations')
    .filter(([, text]) => looksLikeTemplate(text) || /"(?:data|stringData)"\s*:/.test(text))
    .map(([key, text]) => ({
      field: 'annotations',
      key,
      hubKey: `annotation-${digestOf(key).slice(0, 16)}`,
      base64: encode(text),
    }));
}

/** The digest keeps apart the Secrets of different namespaces, and those whose names were cut. */
function hubNameOf({ object, id }: InputObject, { name }: WrapOptions, hubKey = ''): string {
  const own = (stringAt(object, 'metadata', 'name') ?? '').replace(/[^a-z\d]+/g, '-').slice(0, 100);
  return `${name}-${own}-${digestOf(name + id + hubKey).slice(0, 10)}`;
}

function checkRest(input: InputObject, moved: readonly Value[]): void {
  const { object, source, title } = input;
  const movedKeys = new Set(moved.map(({ key }) => key));
  const annotations = stringsAt(object, 'metadata', 'annotations').map(([key, text]) =>
    movedKeys.has(key) ? key : [key, text],
  );
  const metadata = { ...objectAt(object, 'metadata'), annotations };
  if (looksLikeTemplate(encodeJson({ ...without(object, 'data', 'stringData'), metadata })))
    throw refusal(
      source,
      [],
      `${title} has template syntax outside its values and annotations: render it first`,
    );
}

/** `undefined` for any other kind, and for a Secret that has no values. */
export function moveSecret(input: InputObject, options: WrapOptions): MovedSecret | undefined {
  const { object, source, title } = input;
  const { apiVersion, kind } = SECRETS;
  if (object.apiVersion !== apiVersion || object.kind !== kind) return undefined;
  // Under a misspelt field, values would stand in clear in the policy.
  const [unknown] = Object.keys(
    without(object, 'apiVersion', 'kind', 'metadata', 'type', 'immutable', 'data', 'stringData'),
  );
  if (unknown !== undefined) throw refusal(source, [unknown], `${title} has a field here that no Secret has`);

  const [data, annotations] = [dataOf(input), annotationsOf(input)];
  const values = [...data, ...annotations];
  if (values.length === 0) return undefined;
  checkRest(input, annotations);

  const hubDataOf = (held: readonly Value[]): JsonObject =>
    Object.fromEntries(held.map(({ hubKey, base64 }) => [hubKey, base64]));
  // When they stop fitting together, every value gets a new name, so no policy reads a key that has just moved.
  const holders =
    appliedBytes(hubDataOf(values)) <= PART_BYTES
      ? [{ name: hubNameOf(input, options), held: values }]
      : values.map((value) => ({ name: hubNameOf(input, options, value.hubKey), held: [value] }));
  const templatesFor = (field: Value['field'], pipe: string): JsonObject =>
    Object.fromEntries(
      holders.flatMap(({ name, held }) =>
        held
          .filter((value) => value.field === field)
          .map(({ key, hubKey }) => [key, `<<hub fromSecret "" "${name}" "${hubKey}"${pipe} hub>>`]),
      ),
    );
  const metadata = objectAt(object, 'metadata');
  const annotated = { ...objectAt(metadata, 'annotations'), ...templatesFor('annotations', ' | base64dec') };
  return {
    definition: {
      ...without(object, 'stringData'),
      metadata: annotations.length > 0 ? { ...metadata, annotations: annotated } : metadata,
      data: data.length > 0 ? templatesFor('data', '') : undefined,
    },
    hubSecrets: holders.map(({ name, held }) => ({
      apiVersion,
      kind,
      metadata: ownMetadata(name, options),
      data: hubDataOf(held),
    })),
    encryptedBytes: values.reduce(
      (sum, { base64 }) => sum + Math.ceil((base64.length * 4) / 3) + BYTES_PER_CIPHERTEXT,
      0,
    ),
  };
}
