import {
  ROLLOUT_ANNOTATIONS,
  type RemovalsStatus,
  type RolloutStatus,
  type WaveStatus,
} from '../api/rollout-status.js';
import type { Rollout } from '../api/rollout.js';
import { counted } from './explain-report.js';
import { paint, plainText, table, type Style } from './terminal.js';

type Phase = NonNullable<RolloutStatus['phase']> | WaveStatus['phase'];

const STYLES: Readonly<Record<Phase, Style>> = {
  Complete: 'green',
  Succeeded: 'green',
  Progressing: 'cyan',
  Soaking: 'cyan',
  AwaitingApproval: 'yellow',
  Paused: 'yellow',
  Halted: 'red',
  Invalid: 'red',
  Pending: 'dim',
};
const COUNTS = ['clusters', 'waiting', 'progressing', 'succeeded', 'failed'] as const;
const UNOBSERVED = 'The operator has yet to see the latest change to this rollout.';

export interface RolloutReport extends RolloutStatus {
  readonly namespace: string;
  readonly name: string;
  readonly target: Rollout['spec']['targetRef'];
  readonly paused: boolean;
  readonly observed: boolean;
}

/** False while the status describes an earlier spec, or has yet to take a retry into account. */
export function isObserved({ generation, annotations, status }: Rollout): boolean {
  const retry = annotations[ROLLOUT_ANNOTATIONS.retry];
  return status.observedGeneration === generation && (!retry || retry === status.retry);
}

export function reportOf(rollout: Rollout): RolloutReport {
  const { namespace, name, spec, status } = rollout;
  return {
    namespace,
    name,
    target: spec.targetRef,
    paused: spec.paused,
    observed: isObserved(rollout),
    ...status,
  };
}

const phaseText = (phase: Phase | undefined): string => (phase ? paint(STYLES[phase], phase) : 'Unknown');
const targetText = ({ target }: RolloutReport): string => plainText(`${target.kind}/${target.name}`);

function titled(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  return rows.length > 0 ? table([headings.map((title) => paint('bold', title.toUpperCase())), ...rows]) : '';
}

/** Such as `25 clusters: a, b and 23 more`. It is not escaped. */
export function sampleText({ clusters, sample = [] }: RemovalsStatus): string {
  const more = clusters > sample.length ? ` and ${clusters - sample.length} more` : '';
  return counted(clusters, 'cluster') + (sample.length > 0 ? `: ${sample.join(', ')}${more}` : '');
}

function failuresText({ failed, failures = [] }: RolloutReport): string {
  const rows = failures.map(({ cluster, policy, reason, message }) =>
    [cluster, policy, reason, message].map(plainText),
  );
  const unlisted = failed - new Set(failures.map(({ cluster }) => cluster)).size;
  const more = unlisted > 0 ? `\nand ${unlisted} more` : '';
  return titled(['failed', 'policy', 'reason', 'message'], rows) + more;
}

function nextSteps({ namespace, name, revision, waves = [], removals }: RolloutReport): string {
  const approve = `  policy-propagator rollout approve ${name} -n ${namespace}`;
  const wave = waves.find(({ phase }) => phase === 'AwaitingApproval')?.name;
  return [
    ...(wave
      ? [`The wave ${wave} awaits approval:`, `${approve} --wave ${wave} --revision ${revision}`]
      : []),
    ...(removals?.held ? [`Removals are held for ${sampleText(removals)}.`, `${approve} --removals`] : []),
  ]
    .map(plainText)
    .join('\n');
}

export function rolloutText(report: RolloutReport): string {
  const { name, phase, revision, progress, message = '', observed, waves = [] } = report;
  const succeeded = progress ? `, ${plainText(progress)} succeeded` : '';
  const heading = `${plainText(name)} (${targetText(report)}): ${phaseText(phase)}, revision ${revision}${succeeded}`;
  return [
    [heading, plainText(message), observed ? '' : UNOBSERVED].filter(Boolean).join('\n'),
    titled(
      ['wave', 'phase', ...COUNTS],
      waves.map((wave) => [
        plainText(wave.name),
        phaseText(wave.phase),
        ...COUNTS.map((field) => String(wave[field])),
      ]),
    ),
    failuresText(report),
    nextSteps(report),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function listText(reports: readonly RolloutReport[], namespace: string): string {
  const rows = reports.map((report) => [
    plainText(report.name),
    targetText(report),
    phaseText(report.phase),
    String(report.revision),
    plainText(report.currentWave ?? '-'),
    plainText(report.progress ?? '-'),
    String(report.failed),
    String(report.removals?.held ? report.removals.clusters : 0),
  ]);
  return (
    titled(['name', 'target', 'phase', 'revision', 'wave', 'progress', 'failed', 'held removals'], rows) ||
    `The namespace ${plainText(namespace)} has no rollouts. Use -n for another.`
  );
}

/** One line for each step of a watch. */
export function progressText(report: RolloutReport): string {
  if (!report.observed) return UNOBSERVED;
  const { revision, phase, progress, failed, removals, message } = report;
  const wave = report.waves?.find(({ name }) => name === report.currentWave);
  const parts = [
    wave && `wave ${wave.name} ${wave.phase}`,
    progress && `${progress} succeeded`,
    failed > 0 && `${failed} failed`,
    removals?.held && `removals held for ${counted(removals.clusters, 'cluster')}`,
  ].filter((part) => typeof part === 'string');
  const summary = [`Revision ${revision}: ${phaseText(phase)}`, ...parts.map(plainText)].join(', ');
  return message ? `${summary}. ${plainText(message)}` : summary;
}
