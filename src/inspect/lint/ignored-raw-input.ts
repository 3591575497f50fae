import { stringAt, type JsonObject } from '../../api/json.js';
import { normalizeEntries } from '../../standalone/providers/configuration-policy/raw-entries.js';
import { Budget, LIMITS } from '../../templates/limits.js';
import { readPlainYaml } from '../../templates/managed/plain-yaml.js';
import { TemplateError } from '../../templates/template-error.js';
import { warning, type Problem } from './finding.js';
import { hasTemplate } from './templates/marks.js';

const RAW = ['spec', 'object-templates-raw'];
const ACTION = /\{\{(?:(?!\{\{|\}\})[^])*\}\}|<<hub(?:(?!<<hub|hub>>)[^])*hub>>/g;
/** Stands in for an action. As an option's value it is a valid one, so a templated value draws no warning. */
const STAND_IN = 'None';

/** The text as YAML can read it: a line of actions alone is dropped, and any other action becomes a word. */
function withoutActions(text: string): string {
  const lines = text.replace(ACTION, '\0').split('\n');
  return lines
    .filter((line) => line.replaceAll('\0', '').trim() !== '')
    .join('\n')
    .replace(/\0+/g, STAND_IN);
}

/** Warns of what evaluation passes over in `object-templates-raw`, as far as the text shows it unrendered. */
export function checkIgnoredRawInput(definition: JsonObject): Problem[] {
  const text = stringAt(definition, ...RAW);
  if (text === undefined) return [];
  const templated = hasTemplate(text);
  let read;
  try {
    read = readPlainYaml(templated ? withoutActions(text) : text, new Budget(LIMITS.documentSteps));
  } catch (error) {
    // The check of templates reports a text that cannot be read.
    if (error instanceof TemplateError) return [];
    throw error;
  }
  // The branches of a condition may each give the same key.
  const repeated = (templated ? [] : read.repeated).map(
    ({ key, line }) =>
      `${JSON.stringify(key)} on line ${line} of the text is given again, and only the last counts`,
  );
  const ignored = normalizeEntries(read.value).ignored.filter(
    ({ key }) => !templated || !key.includes(STAND_IN),
  );
  return [...repeated, ...ignored.map(({ message }) => message)].map((message) =>
    warning('schema', RAW, message),
  );
}
