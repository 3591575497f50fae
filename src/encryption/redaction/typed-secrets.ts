// Finds the Secret values that are typed into a document, by where they stand.
import { isJsonArray, isJsonObject, stringAt, type Json, type JsonObject } from '../../api/json.js';
import { secretsInText } from './raw-text.js';
import { DATA_FIELDS, isSecret, secretPartsOf, type Found } from './secret-data.js';
import { decodedText } from './spellings.js';

/** Whether this member of the object holds a Secret's values. */
export function isSecretData(object: JsonObject, key: string): boolean {
  return DATA_FIELDS.includes(key) && isSecret(stringAt(object, 'kind'), object.stringData !== undefined);
}

/** The secret parts of one string. `inData` is true at any depth under a Secret's data. */
export function typedPartsOf(text: string, inData: boolean): Readonly<Found> | undefined {
  return inData ? secretPartsOf(text) : secretsInText(text);
}

function collect(value: Json | undefined, inData: boolean, values: Set<string>, names: Set<string>): void {
  if (value === undefined || value === null) return;
  if (isJsonArray(value)) {
    for (const item of value) collect(item, inData, values, names);
  } else if (isJsonObject(value)) {
    if (value.metadata !== undefined)
      for (const key of ['name', 'namespace']) names.add(stringAt(value, 'metadata', key) ?? '');
    for (const [key, member] of Object.entries(value))
      collect(member, inData || isSecretData(value, key), values, names);
  } else if (inData) {
    for (const text of secretPartsOf(String(value)).values) values.add(text);
  } else if (typeof value === 'string') {
    const found = secretsInText(value);
    for (const text of found?.values ?? []) values.add(text);
    for (const name of found?.names ?? []) names.add(name);
  }
}

/**
 * The values under the `data` and `stringData` of each Secret in a document, at any depth and also inside raw
 * text. A value that is also the name or namespace of an object there is left out, since that is public.
 */
export function typedSecretsOf(value: Json): string[] {
  const [values, names] = [new Set<string>(), new Set<string>()];
  collect(value, false, values, names);
  return [...values].filter(
    (text) => text !== '' && !names.has(text) && !names.has(decodedText(text) ?? text),
  );
}
