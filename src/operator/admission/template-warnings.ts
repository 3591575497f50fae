import { encodeJson } from '../../api/json-codec.js';
import { definitionsOf, disablesTemplates } from '../../api/policy.js';
import { isReplica, leavesSpecUnchanged, type Write } from '../../api/validate.js';
import type { TimeSlicer } from '../../runtime/time-slicer.js';
import { compileDefinition } from '../../templates/compile.js';
import type { TemplateOptions } from '../../templates/environment.js';
import { OPENER as GO_OPENER } from '../../templates/go-dialect/source.js';
import { isTemplate } from '../../templates/handlebars/scan.js';

/** The API server cuts warnings at 256 characters, and drops them, once a response has 4,096 in all. */
const MAX_WARNING_LENGTH = 256;
const MAX_WARNINGS = 10;
/** In characters of JSON. One definition is parsed without a pause, so its size bounds a stall. */
const MAX_DEFINITION_SIZE = 64 * 1024;
const MAX_POLICY_SIZE = 256 * 1024;

/** A warning for each definition of a root whose hub templates do not parse. Nothing is rendered. */
export async function templateWarnings(
  write: Write,
  options: TemplateOptions,
  slicer: TimeSlicer,
): Promise<string[]> {
  const { object } = write;
  if (isReplica(object) || disablesTemplates(object) || leavesSpecUnchanged(write)) return [];
  const warnings: string[] = [];
  let allowance = MAX_POLICY_SIZE;
  let unchecked = 0;
  for (const [index, definition] of definitionsOf(object).entries()) {
    if (!definition) continue;
    const text = encodeJson(definition);
    if (!text.includes(GO_OPENER) && !isTemplate(text)) continue;
    if (warnings.length === MAX_WARNINGS || text.length > Math.min(allowance, MAX_DEFINITION_SIZE)) {
      unchecked++;
      continue;
    }
    allowance -= text.length;
    const error = await slicer.run(() => compileDefinition(definition, options)?.syntaxError);
    if (error !== undefined) warnings.push(oneLine(`spec.policy-templates[${index}]: ${error}`));
  }
  if (unchecked > 0)
    warnings.push(
      `hub templates were not checked in ${unchecked} of spec.policy-templates: too large or too many`,
    );
  return warnings;
}

/** A warning travels in an HTTP header, and the API server drops one that has a control character. */
function oneLine(text: string): string {
  const characters = Array.from(text.replace(/[\p{C}\s]+/gu, ' ').trim());
  return characters.length > MAX_WARNING_LENGTH
    ? `${characters.slice(0, MAX_WARNING_LENGTH - 3).join('')}...`
    : characters.join('');
}
