import {
  outcomeOfCase,
  type CaseOutcome,
  type CaseResult,
  type PolicyTest,
} from '../../inspect/policy-test/model.js';
import { paint, plainText, type Style } from '../terminal.js';
import { counted } from '../words.js';

const LABELS: Readonly<Record<CaseOutcome, readonly [Style, string]>> = {
  passed: ['green', 'PASS'],
  failed: ['red', 'FAIL'],
  undecided: ['yellow', 'UNDECIDED'],
};

function detailLine(line: string): string {
  const text = plainText(line);
  if (line.startsWith('+')) return paint('green', text);
  return line.startsWith('-') ? paint('red', text) : text;
}

export function caseText({ name, file }: PolicyTest, result: CaseResult): string {
  const lines = [
    `${paint(...LABELS[outcomeOfCase(result)])} ${plainText(`${name}: ${result.name}`)}`,
    ...result.problems.flatMap(({ line, summary, details }) => [
      `  ${paint('bold', `${plainText(file)}:${line}:`)} ${plainText(summary)}`,
      ...details.map((detail) => `    ${detailLine(detail)}`),
    ]),
    ...result.notes.map((note) => `  ${paint('dim', `note: ${plainText(note)}`)}`),
  ];
  return `${lines.join('\n')}\n`;
}

export function summaryText(cases: readonly CaseResult[]): string {
  const count = (outcome: CaseOutcome): number =>
    cases.filter((one) => outcomeOfCase(one) === outcome).length;
  const undecided = count('undecided') > 0 ? `, ${count('undecided')} undecided` : '';
  return `${counted(cases.length, 'case')}: ${count('passed')} passed, ${count('failed')} failed${undecided}\n`;
}
