import { keyOf } from '../../api/object.js';
import { replicaKeyOf } from '../../api/policy.js';
import { explainWithPlan, readCellFacts } from '../../inspect/explain/explain-cell.js';
import { nextStepOf } from '../../inspect/explain/next-step.js';
import { RefusalRecorder } from '../../inspect/explain/rights.js';
import { hubSource } from '../../inspect/source/hub-source.js';
import { REFUSED } from '../refusals.js';
import type { RouteParts } from '../viewers.js';
import { differencesOf } from './differences.js';
import { rolloutHaltedBy, withHalt } from './halt.js';
import { agreeingWith, outcomeIn } from './headline.js';
import { cellHistory } from './history.js';
import { doubtOf, markNotesOf, marksOfCell } from './marks.js';
import type { VisibleCell } from './visible-cell.js';
import type { CellDetail } from './wire.js';

async function presentState(
  { setting: { templates, holds }, reviewer, fleet }: RouteParts,
  token: string,
  { root, cluster }: VisibleCell,
  signal: AbortSignal,
): Promise<Omit<CellDetail, 'violations' | 'history'>> {
  // What the viewer may not read, such as the replica with its messages, this client cannot read either.
  const client = reviewer.clientFor(token);
  try {
    const lookupSource = hubSource(client, signal);
    const source = new RefusalRecorder(lookupSource);
    const read = await readCellFacts({ source, lookupSource, root, cluster, templates, signal });
    if (!read) throw REFUSED.noCell;
    const isHeld = holds?.isHeld(replicaKeyOf(root, cluster));
    const facts = { ...read, isKnownBehind: isHeld };
    const seen = await explainWithPlan(facts, source);
    const missingRights = await source.missingRights();
    const matrix = fleet.current();
    const marks = marksOfCell(matrix, keyOf(root), cluster);
    const { headline, explanation } = agreeingWith(
      outcomeIn(matrix, keyOf(root), cluster),
      seen,
      missingRights,
    );
    const told = { headline, explanation, nextStep: nextStepOf(explanation) };
    const halted = rolloutHaltedBy(facts);
    return {
      ...(halted ? withHalt(told, halted) : told),
      marks: markNotesOf(marks),
      doubt: doubtOf(facts, marks, isHeld),
      differences: differencesOf(facts, explanation, missingRights),
      missingRights,
    };
  } finally {
    await client.close();
  }
}

export async function cellDetail(
  parts: RouteParts,
  token: string,
  cell: VisibleCell,
  signal: AbortSignal,
): Promise<CellDetail> {
  const present = await presentState(parts, token, cell, signal);
  return { ...present, ...(await cellHistory(parts.setting.history, cell)) };
}
