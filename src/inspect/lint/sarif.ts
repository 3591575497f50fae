import { isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { JsonObject } from '../../api/json.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { STDIN } from '../source/manifests/manifest.js';
import type { LintFinding } from './finding.js';
import { RULES } from './rules.js';

interface SarifContext {
  readonly version: string | undefined;
  /** The repository's top folder. Code scanning looks for a relative path there. */
  readonly root: string;
  /** What was not checked. */
  readonly notes: readonly string[];
}

function uriOf(file: string, root: string): string {
  if (file === STDIN) return file;
  const path = relative(root, file);
  const steps = path.split(sep);
  return steps[0] === '..' || isAbsolute(path)
    ? pathToFileURL(file).href
    : steps.map(encodeURIComponent).join('/');
}

/** In SARIF's plain text, brackets make a link and braces a placeholder. */
function literally(text: string): string {
  return text.replace(/[{}]/g, '$&$&').replace(/\[([^[\]]*)\](?=\()/g, '\\[$1\\]');
}

/** A SARIF 2.1.0 log. */
export function sarifOf(
  findings: readonly LintFinding[],
  { version, root, notes }: SarifContext,
): JsonObject {
  const rules = Object.entries(RULES).map(([id, { summary, description, help }]) => ({
    id,
    shortDescription: { text: summary },
    fullDescription: { text: description },
    help: {
      text:
        id === 'unreadable-file'
          ? help
          : `${help} To accept it for one object, add ${id} to its annotation ${ANNOTATIONS.lintIgnore}.`,
    },
  }));
  const results = findings.map(({ rule, severity, message, file, line, column, object }) => ({
    ruleId: rule,
    ruleIndex: rules.findIndex(({ id }) => id === rule),
    level: severity,
    message: { text: literally(object ? `${object}: ${message}` : message) },
    locations: [
      {
        physicalLocation: {
          artifactLocation: { uri: uriOf(file, root) },
          region: { startLine: line, startColumn: column, endLine: line, endColumn: column + 1 },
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
        invocations: [
          {
            executionSuccessful: true,
            toolExecutionNotifications: notes.map((note) => ({
              level: 'note',
              message: { text: literally(note) },
            })),
          },
        ],
        columnKind: 'utf16CodeUnits',
        results,
      },
    ],
  };
}
