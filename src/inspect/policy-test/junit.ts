import { printable } from '../../api/printable.js';
import { outcomeOfCase, type CaseResult, type TestResult } from './model.js';

const ENTITIES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** One line, for an attribute or an element. What XML cannot hold at all is written as a `\u` escape. */
function xml(text: string): string {
  return printable(text)
    .replace(/[\p{Cs}\ufffe\uffff]/gu, (unit) => `\\u${unit.charCodeAt(0).toString(16)}`)
    .replace(/[&<>"]/g, (mark) => ENTITIES[mark] ?? mark);
}

function countsOf(cases: readonly CaseResult[]): string {
  const count = (outcome: string): number => cases.filter((one) => outcomeOfCase(one) === outcome).length;
  const seconds = cases.reduce((sum, one) => sum + one.seconds, 0);
  return `tests="${cases.length}" failures="${count('failed')}" errors="${count('undecided')}" time="${seconds.toFixed(3)}"`;
}

function caseLines(test: TestResult, result: CaseResult): string[] {
  const { name, line, seconds, problems, notes } = result;
  const element = outcomeOfCase(result) === 'failed' ? 'failure' : 'error';
  const text = problems.flatMap((problem) => [
    `${test.file}:${problem.line}: ${problem.summary}`,
    ...problem.details,
  ]);
  const [first] = problems;
  return [
    `    <testcase classname="${xml(test.name)}" name="${xml(name)}" file="${xml(test.file)}" line="${line}" time="${seconds.toFixed(3)}">`,
    ...(first
      ? [`      <${element} message="${xml(first.summary)}">${text.map(xml).join('\n')}</${element}>`]
      : []),
    ...(notes.length > 0 ? [`      <system-out>${notes.map(xml).join('\n')}</system-out>`] : []),
    '    </testcase>',
  ];
}

/** A suite for each test. A failed case has a `failure`, and an undecided one an `error`. */
export function junitOf(tests: readonly TestResult[]): string {
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="policy-propagator" ${countsOf(tests.flatMap(({ cases }) => cases))}>`,
    ...tests.flatMap((test) => [
      `  <testsuite name="${xml(test.name)}" file="${xml(test.file)}" ${countsOf(test.cases)}>`,
      ...test.cases.flatMap((result) => caseLines(test, result)),
      '  </testsuite>',
    ]),
    '</testsuites>\n',
  ].join('\n');
}
