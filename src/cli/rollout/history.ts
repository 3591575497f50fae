import { UserError } from '../../api/errors.js';
import {
  ROLLBACK_CAUSES,
  type Actor,
  type RevisionApproval,
  type RevisionChange,
  type RevisionRecord,
} from '../../api/rollout-history.js';
import type { Rollout } from '../../api/rollout.js';
import { printReport } from '../hub-query.js';
import { paint, plainText, table, type Style } from '../terminal.js';
import type { HistoryFlags } from './flags.js';

const OUTCOMES: Readonly<Record<RevisionRecord['outcome'], readonly [Style, string]>> = {
  InProgress: ['cyan', 'in progress'],
  Complete: ['green', 'complete'],
  Halted: ['red', 'halted'],
  Superseded: ['dim', 'superseded'],
  RolledBack: ['red', 'rolled back'],
};

const CHANGES: Readonly<Record<RevisionChange['type'], (object: string) => string>> = {
  RolloutCreated: () => 'the rollout was created',
  PolicyAdded: (object) => `${object} added`,
  PolicySpec: (object) => `${object}: spec edited`,
  PolicyMetadata: (object) => `${object}: metadata edited`,
  SetMembers: (object) => `${object}: members changed`,
  OverrideAdded: (object) => `${object} added`,
  OverrideEdited: (object) => `${object} edited`,
  OverrideDeleted: (object) => `${object} deleted`,
  OverrideExpired: (object) => `${object} expired`,
  OverrideSelection: (object) => `${object} picks other clusters`,
  Overrides: () => 'some PolicyOverride changed',
  BindingOverride: (object) => `${object}: a binding's override changed`,
  Source: (object) => `source ${object} changed`,
  Retry: () => 'a retry of what was rolled back',
  ClusterNeedsApproval: (object) => `${object} needs an approval`,
  ClusterJoined: (object) => `${object} joined or returned`,
  Unobserved: () => 'not known: what else changed while no operator ran',
  Unknown: () => 'not known',
};

function changeText({ type, kind = '', namespace, name = '' }: RevisionChange): string {
  return CHANGES[type](`${kind} ${namespace ? `${namespace}/` : ''}${name}`);
}

function changeLines({ changes, moreChanges, changedNothing }: RevisionRecord): string[] {
  if (changedNothing) return ['a restart, with nothing for any cluster to receive'];
  const known = changes.filter(({ type }) => type !== 'Unobserved');
  const lines = [...known.map(changeText), ...(moreChanges ? [`and ${moreChanges} more`] : [])];
  if (known.length === changes.length) return lines;
  return known.length > 0
    ? [...lines, changeText({ type: 'Unobserved' })]
    : ['not known: it changed while no operator ran'];
}

function actorText({ user, manager }: Actor): string {
  if (user) return `by ${user}`;
  return manager ? `through the field manager ${manager}` : 'by someone unknown';
}

function approvalText(approval: RevisionApproval): string {
  const { wave, removals = 0 } = approval;
  return `${wave === undefined ? `withdrawal ${removals}` : `wave ${wave}`} ${actorText(approval)}`;
}

/** The first line is the outcome itself. All are escaped. */
function outcomeLines({ outcome, rollback }: RevisionRecord): string[] {
  const word = paint(...OUTCOMES[outcome]);
  if (!rollback) return [word];
  const { cause, toRevision, completedAt } = rollback;
  const details = [
    cause === 'Requested' ? `on request ${actorText(rollback)}` : ROLLBACK_CAUSES[cause],
    ...(completedAt ? [`had completed at ${completedAt}`] : []),
  ];
  return [toRevision > 0 ? `${word} to ${toRevision}` : word, ...details.map(plainText)];
}

function listText(records: readonly RevisionRecord[]): string {
  const rows = records.flatMap((record) => {
    const { revision, startedAt = '-', endedAt = '-', approvals } = record;
    const columns = [
      ...[String(revision), startedAt, endedAt].map((text) => [plainText(text)]),
      outcomeLines(record),
      changeLines(record).map(plainText),
      approvals?.map(approvalText).map(plainText) ?? ['-'],
    ];
    const length = Math.max(...columns.map((lines) => lines.length));
    return Array.from({ length }, (_, line) => columns.map((lines) => lines[line] ?? ''));
  });
  const headings = ['REVISION', 'STARTED', 'ENDED', 'OUTCOME', 'CHANGED', 'APPROVED'];
  return table([headings.map((title) => paint('bold', title)), ...rows]);
}

function detailText(record: RevisionRecord): string {
  const { revision, startedAt = 'not known', endedAt = '-', approvals } = record;
  const field = (label: string, lines: readonly string[]): string[][] =>
    lines.map((line, index) => [index === 0 ? `${label}:` : '', plainText(line)]);
  return table([
    ...field('Revision', [String(revision)]),
    ...field('Started', [startedAt]),
    ...field('Ended', [endedAt]),
    ['Outcome:', outcomeLines(record).join(', ')],
    ...field('Changed', changeLines(record)),
    ...field('Approved', approvals?.map((one) => `${approvalText(one)} at ${one.at}`) ?? ['-']),
  ]);
}

function emptyText({ name, status }: Rollout): string {
  if (status.revision === 0) return `${name} has had no revision yet.`;
  return `${name} has no history. It begins with the next change of its status, if the hub has this release's CRD: apply crds/propagator.`;
}

/** Lists the recorded revisions, newest first, or shows the one that the flags name. */
export async function printHistory(rollout: Rollout, flags: HistoryFlags): Promise<void> {
  const { history = [] } = rollout.status;
  if (flags.revision === undefined) {
    await printReport(history, flags, (all) =>
      all.length > 0 ? listText(all) : plainText(emptyText(rollout)),
    );
    return;
  }
  const record = history.find(({ revision }) => revision === flags.revision);
  if (!record) {
    const kept = history.map(({ revision }) => revision).join(', ');
    const message = `The history of ${rollout.name} has no revision ${flags.revision}. It has: ${kept}.`;
    throw new UserError(plainText(history.length > 0 ? message : emptyText(rollout)));
  }
  await printReport(record, flags, detailText);
}
