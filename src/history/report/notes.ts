import { MOST_COMBINATIONS } from '../database/report-views.js';
import { isPolicyNamed, startsWithWords } from './classification.js';
import type { Report } from './model.js';
import type { ReportRequest } from './request.js';
import { timeText } from './times.js';
import { wholeSeconds } from './wording.js';

export interface NoteFacts {
  readonly firstRecording: number | undefined;
  /** Whether the period was asked to end in the future. */
  readonly endsEarly: boolean;
  readonly eventsWithoutPolicy: number;
  readonly unfiledPolicies: readonly string[];
}

/** A mistyped name must not pass for a clean record. */
function unmatchedFilters({ filter, standards, policies, clusters }: Omit<Report, 'notes'>): string[] {
  const categories = standards.flatMap((row) => row.categories);
  const controls = categories.flatMap((row) => row.controls);
  const unmatched = (
    noun: string,
    wanted: readonly string[],
    found: readonly string[],
    matches: (name: string, words: string) => boolean,
  ): string[] =>
    wanted
      .filter((words) => !found.some((name) => matches(name, words)))
      .map((words) => `Nothing in this report matches the ${noun} ${words}.`);
  return [
    ...unmatched(
      'standard',
      filter.standards,
      standards.map(({ standard }) => standard),
      startsWithWords,
    ),
    ...unmatched(
      'category',
      filter.categories,
      categories.map(({ category }) => category),
      startsWithWords,
    ),
    ...unmatched(
      'control',
      filter.controls,
      controls.map(({ control }) => control),
      startsWithWords,
    ),
    ...unmatched(
      'policy',
      filter.policies,
      policies.map(({ policy }) => policy),
      isPolicyNamed,
    ),
    ...unmatched(
      'cluster',
      filter.clusters,
      clusters.map(({ cluster }) => cluster),
      Object.is,
    ),
  ];
}

export function notesOf(
  report: Omit<Report, 'notes'>,
  { firstRecording, endsEarly, eventsWithoutPolicy, unfiledPolicies }: NoteFacts,
  { since, limit, visibility }: ReportRequest,
): string[] {
  const { violationCount, violations, total } = report;
  const count = (number: number): string => number.toLocaleString('en-US');
  const unrecorded = 'exemptions, overrides, unreachable clusters or missing reports';
  return [
    total.clusters === 0 && 'No cluster was in scope in this period.',
    ...unmatchedFilters(report),
    endsEarly && 'The period is not over, so the report ends at the time when it was made.',
    firstRecording === undefined
      ? `This history does not record ${unrecorded}, so each verdict counts until the next. A current operator records them from its first start.`
      : firstRecording > since &&
        `Before ${wholeSeconds(timeText(firstRecording))} the history did not record ${unrecorded}. Until then, each verdict counts until the next.`,
    limit > 0 &&
      violations.length < violationCount &&
      `Of ${count(violationCount)} violations, the ${count(violations.length)} that take up most of the period are listed. The figures count all of them.`,
    eventsWithoutPolicy > 0 &&
      !visibility &&
      `Events that were posted without a parent policy are left out. The history has ${count(eventsWithoutPolicy)}.`,
    ...unfiledPolicies.map(
      (policy) =>
        `${policy} names more than ${count(MOST_COMBINATIONS)} combinations of standard, category and control, so it is counted under none.`,
    ),
  ].filter((note) => note !== false);
}
