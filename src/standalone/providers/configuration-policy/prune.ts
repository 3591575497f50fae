import { versionOf } from '../../../api/object.js';
import type { OwnedObject } from '../provider.js';
import { liveView } from './confirm.js';
import { searchMatches } from './inspect.js';
import { identityOf, identityOfTracked, ownedObjectOf } from './ledger.js';
import { uidOf, violation, type Condition, type ObjectOutcome } from './outcome.js';
import type { EvaluationRun } from './run.js';
import { resolveEntry } from './targets.js';
import { mapped } from './work.js';

/** Forgets the objects that the policy is no longer about, and resolves to those of them that it owned. */
export async function releaseDropped(
  run: EvaluationRun,
  outcomes: readonly ObjectOutcome[],
): Promise<OwnedObject[]> {
  const { ledger, incompleteReasons } = run;
  const isPartial = (): boolean => incompleteReasons.size > 0;
  const { tracked } = ledger;
  if (tracked.length === 0 || isPartial()) return [];
  const related = new Set(await run.budget.complete(mapped(outcomes, identityOf)));
  const candidates = tracked.filter((record) => !related.has(identityOfTracked(record)));
  if (candidates.length === 0) return [];

  const wanted = await run.budget.scope(() => confirmedPlaces(run));
  if (isPartial()) return [];
  // Two API groups can serve one object.
  const uids = new Set(outcomes.map(uidOf));
  const dropped = candidates.filter(
    (record) => !wanted.has(identityOfTracked(record)) && !uids.has(record.uid),
  );
  for (const record of dropped) ledger.forget(record);
  return dropped.filter((record) => ledger.owns(record)).map(ownedObjectOf);
}

/** The violation for objects that the member refuses to delete, if there are any. */
export function pruneFailureOf(unpruned: readonly OwnedObject[]): Condition | undefined {
  if (unpruned.length === 0) return undefined;
  return violation(
    'Error cleaning up child objects',
    `Failed to delete objects: ${unpruned.map(describe).join(', ')}`,
  );
}

function describe({ apiVersion, kind, namespace, name, nameIsSensitive }: OwnedObject): string {
  const groupVersion = apiVersion.includes('/') ? apiVersion : `/${apiVersion}`;
  if (nameIsSensitive) return `${groupVersion}, Kind=${kind} "[redacted]"`;
  return `${groupVersion}, Kind=${kind} "${name}" in namespace ${namespace}`;
}

/** All that the policy is about by live reads alone. What cannot be told makes the evaluation incomplete. */
async function confirmedPlaces(run: EvaluationRun): Promise<Set<string>> {
  const view = liveView(run);
  const places = new Set<string>();
  const list = await run.templating.entries(view.reader);
  if ('failure' in list) {
    run.incompleteReasons.add('unconfirmed');
    return places;
  }
  for (const [index, entry] of list.entries.entries())
    await run.budget.scope(async () => {
      const resolution = await resolveEntry(run, view, { entry, index, secrets: list.secrets });
      for (const target of 'targets' in resolution ? resolution.targets : []) {
        const names = target.name ? [target] : (await searchMatches(run, target)).map(versionOf);
        for (const { name } of names) places.add(identityOf({ ...target, name }));
      }
    });
  return places;
}
