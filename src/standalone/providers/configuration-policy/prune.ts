import { versionOf } from '../../../api/object.js';
import { isConflict } from '../../../kube/errors.js';
import { liveView } from './confirm.js';
import { searchMatches } from './inspect.js';
import { identityOf, identityOfTracked, type Tracked } from './ledger.js';
import { violation, type Condition, type Outcome } from './outcome.js';
import type { Run } from './run.js';
import { refusalText } from './refusals.js';
import { resolveEntry } from './targets.js';

/** Deletes what the policy owns and is no longer about, and forgets the rest of what has dropped out. */
export async function prune(run: Run, outcomes: readonly Outcome[]): Promise<Condition | undefined> {
  const { ledger, looseEnds, evaluation } = run;
  const isPartial = (): boolean => looseEnds.size > 0;
  const related = new Set(outcomes.map(identityOf));
  const dropped = ledger.tracked.filter((record) => !related.has(identityOfTracked(record)));
  if (dropped.length === 0 || isPartial()) return undefined;

  const wanted = await confirmedPlaces(run);
  if (isPartial()) return undefined;
  // Two API groups can serve one object.
  const uids = new Set(outcomes.map(({ object }) => object && versionOf(object).uid));
  const failed: string[] = [];
  for (const record of dropped) {
    if (wanted.has(identityOfTracked(record)) || uids.has(record.uid)) continue;
    if (ledger.owns(record) && !(await evaluation.isCurrent())) {
      looseEnds.add('unconfirmed');
      break;
    }
    if (!ledger.owns(record) || (await remove(run, record))) ledger.forget(record);
    else failed.push(describe(record));
  }
  if (failed.length === 0) return undefined;
  looseEnds.add('failed');
  return violation('Error cleaning up child objects', `Failed to delete objects: ${failed.join(', ')}`);
}

function describe({ apiVersion, kind, namespace, name, unmentionable }: Tracked): string {
  const groupVersion = apiVersion.includes('/') ? apiVersion : `/${apiVersion}`;
  if (unmentionable) return `${groupVersion}, Kind=${kind} "[redacted]"`;
  return `${groupVersion}, Kind=${kind} "${name}" in namespace ${namespace}`;
}

/** False if the member refuses. An object with another uid, or of a kind no longer served, counts as gone. */
async function remove({ evaluation: { member, log } }: Run, record: Tracked): Promise<boolean> {
  const { apiVersion, kind, namespace, name, uid } = record;
  try {
    const resource = await member.resourceOf(apiVersion, kind);
    if (resource) await member.delete(resource, { namespace, name, uid });
    return true;
  } catch (error) {
    if (isConflict(error)) return true;
    log.warn(
      { kind, uid, cause: refusalText(error, record.unmentionable ? [namespace, name] : []) },
      'cannot prune an object',
    );
    return false;
  }
}

/** All that the policy is about by live reads alone. What cannot be told is left as a loose end. */
async function confirmedPlaces(run: Run): Promise<Set<string>> {
  const view = liveView(run);
  const places = new Set<string>();
  const list = await run.templating.entries(view.reader);
  if ('failure' in list) {
    run.looseEnds.add('unconfirmed');
    return places;
  }
  for (const [index, entry] of list.entries.entries()) {
    const resolution = await resolveEntry(run, view, { entry, index, secrets: list.secrets });
    for (const target of 'targets' in resolution ? resolution.targets : []) {
      const names = target.name ? [target] : (await searchMatches(run, target)).map(versionOf);
      for (const { name } of names) places.add(identityOf({ ...target, name }));
    }
  }
  return places;
}
