import { isAbsolute, normalize, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { JsonObject } from '../../api/json.js';
import type { LintFinding } from './finding.js';
import { RULES } from './rules.js';

function uriOf(file: string): string {
  return isAbsolute(file)
    ? pathToFileURL(file).href
    : normalize(file).split(sep).map(encodeURIComponent).join('/');
}

/** In SARIF's plain text, brackets make a link and braces a placeholder. */
function literally(text: string): string {
  return text.replace(/[{}]/g, '$&$&').replace(/\[([^[\]]*)\](?=\()/g, '\\[$1\\]');
}

/** A SARIF 2.1.0 log. */
export function sarifOf(findings: readonly LintFinding[], version: string | undefined): JsonObject {
  const rules = Object.entries(RULES).map(([id, text]) => ({ id, shortDescription: { text } }));
  const results = findings.map(({ rule, severity, message, file, line, column, object }) => ({
    ruleId: rule,
    ruleIndex: rules.findIndex(({ id }) => id === rule),
    level: severity,
    message: { text: literally(object ? `${object}: ${message}` : message) },
    locations: [
      {
        physicalLocation: {
          artifactLocation: { uri: uriOf(file) },
          region: { startLine: line, startColumn: column },
        },
      },
    ],
  }));
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'policy-propagator', version, rules } },
        columnKind: 'utf16CodeUnits',
        results,
      },
    ],
  };
}
