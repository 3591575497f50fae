import type { ClientBase } from 'pg';
import { DatabaseUnavailableError, type HistoryBackend } from '../../history/backend.js';
import { inSnapshot } from '../../history/database/snapshot.js';
import { rightToReplica } from '../../inspect/explain/rights.js';
import { Refused } from '../refusals.js';
import type { Position } from './period-id.js';
import { storedCell, storedHistory, type StoredCell } from './stored-history.js';
import { newestPeriods, periodsBefore } from './stored-periods.js';
import type { VisibleCell } from './visible-cell.js';
import type { CellDetail, PeriodPage, Violations } from './wire.js';

type Obstacle = Exclude<Violations, { kind: 'read' }>;

const REFUSALS: Readonly<Record<Obstacle['kind'], Refused>> = {
  forbidden: new Refused(403, "A cell's history takes the right to get its replica, which you lack."),
  'not-configured': new Refused(404, 'No history database is configured.'),
  unavailable: new Refused(503, 'The history database is unavailable. Try again shortly.'),
};

async function readCell<T>(
  history: HistoryBackend,
  { root, cluster, seesReplica }: VisibleCell,
  work: (client: ClientBase, cell: StoredCell) => Promise<T>,
): Promise<Obstacle | { readonly kind: 'read'; readonly value: T }> {
  if (!seesReplica) return { kind: 'forbidden', right: rightToReplica(root, cluster) };
  if (!history.configured) return { kind: 'not-configured' };
  if (!history.available) return { kind: 'unavailable' };
  try {
    const value = await history.read((client) =>
      inSnapshot(client, async () => work(client, await storedCell(client, root, cluster))),
    );
    return { kind: 'read', value };
  } catch (error) {
    if (error instanceof DatabaseUnavailableError) return { kind: 'unavailable' };
    throw error;
  }
}

/** Where the history cannot be read, `violations` says why. */
export async function cellHistory(
  history: HistoryBackend,
  cell: VisibleCell,
): Promise<Pick<CellDetail, 'violations' | 'history'>> {
  const answer = await readCell(history, cell, async (client, stored) => ({
    violations: await newestPeriods(client, stored),
    history: await storedHistory(client, stored),
  }));
  return answer.kind === 'read' ? answer.value : { violations: answer };
}

/** It rejects with a refusal where the history cannot be read. */
export async function earlierPeriods(
  history: HistoryBackend,
  cell: VisibleCell,
  template: string,
  before: Position,
): Promise<PeriodPage> {
  const answer = await readCell(history, cell, (client, stored) =>
    periodsBefore(client, stored, template, before),
  );
  if (answer.kind !== 'read') throw REFUSALS[answer.kind];
  return answer.value;
}
