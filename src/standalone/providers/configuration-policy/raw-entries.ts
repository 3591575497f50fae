// No schema guards `object-templates-raw`, so the stock controller reads it more leniently than `object-templates`.
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../../api/json.js';

const ENTRY_FIELDS = [
  'complianceType',
  'metadataComplianceType',
  'objectDefinition',
  'objectSelector',
  'recreateOption',
  'recordDiff',
];

/** Any other value counts as `None`. */
const OPTIONS: Readonly<Record<string, readonly string[]>> = {
  recreateOption: ['None', 'IfRequired', 'Always'],
  recordDiff: ['InStatus', 'Log', 'None', 'Censored'],
};

/** A part of the text that evaluation passes over. The message quotes no value. */
interface IgnoredInput {
  readonly key: string;
  readonly message: string;
}

function spelled(key: string, known: readonly string[]): string | undefined {
  return known.find((field) => field.toLowerCase() === key.toLowerCase());
}

function asText(value: Json | undefined): Json | undefined {
  if (isJsonArray(value)) return value.map((item) => asText(item) ?? null);
  if (isJsonObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, asText(member)]));
  return value === null || value === undefined ? value : String(value);
}

/** An unknown field stays, to be refused: without a misspelt term, a selector would select every object. */
function normalizeSelector(selector: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(selector).map(([key, terms]) => [
      spelled(key, ['matchLabels', 'matchExpressions']) ?? key,
      asText(terms),
    ]),
  );
}

/** The list in the spelling that the schema expects, and what had to be left out of it. */
export function normalizeEntries(list: Json): { readonly value: Json; readonly ignored: IgnoredInput[] } {
  const ignored: IgnoredInput[] = [];
  const normalize = (entry: JsonObject, index: number): JsonObject => {
    const members = Object.entries(entry).flatMap(([key, value]): [string, Json | undefined][] => {
      const ignore = (reason: string): void => {
        ignored.push({ key, message: `${JSON.stringify(key)} in the entry at index ${index} ${reason}` });
      };
      const field = spelled(key, ENTRY_FIELDS);
      if (!field) ignore('is an unknown field, and is ignored');
      if (!field || value === '') return [];
      if (field === 'objectSelector' && isJsonObject(value)) return [[field, normalizeSelector(value)]];
      if (typeof value !== 'string') return [[field, value]];
      const options = OPTIONS[field];
      if (!options) return [[field, value.toLowerCase()]];
      if (options.includes(value)) return [[field, value]];
      ignore(`is none of ${options.join(', ')}, and counts as None`);
      return [[field, 'None']];
    });
    return Object.fromEntries(members);
  };
  const value = isJsonArray(list)
    ? list.map((entry, index) => (isJsonObject(entry) ? normalize(entry, index) : entry))
    : list;
  return { value, ignored };
}
