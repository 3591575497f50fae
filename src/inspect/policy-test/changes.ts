import { jsonEqual, objectAt, type JsonObject } from '../../api/json.js';
import { keyOf, without } from '../../api/object.js';
import { comparable } from '../../standalone/providers/configuration-policy/diff.js';
import { identityOf, type CaseRuns, type Run } from './case-runs.js';
import { maskedDiff } from './masked-diff.js';
import type { Change } from './member/recording.js';

const OBJECTS_SHOWN = 5;

function lean(object: JsonObject | undefined): JsonObject | undefined {
  const metadata = object && objectAt(comparable(object), 'metadata');
  return (
    metadata && { ...object, metadata: without(metadata, 'uid', 'resourceVersion', 'creationTimestamp') }
  );
}

/** By object, from before the policy's first write to after its last. */
function netChanges({ policies }: Run, policy: string): Map<string, Change> {
  const changes = new Map<string, Change>();
  for (const change of policies.get(policy)?.activity.changes ?? []) {
    const identity = identityOf(change.resource, change);
    const first = changes.get(identity);
    changes.set(identity, {
      ...change,
      before: first ? first.before : lean(change.before),
      after: lean(change.after),
    });
  }
  return new Map([...changes].filter(([, { before, after }]) => !jsonEqual(before, after)));
}

/** The lines that show what enforcing the policy would change on the case's member. */
export async function changesByEnforcing(
  runs: CaseRuns,
  policy: string,
  secrets: readonly string[],
): Promise<string[]> {
  const changes = [...netChanges(await runs.run(policy), policy)];
  const decoyRun = changes.length > 0 ? await runs.decoyRun(policy) : undefined;
  const decoys = decoyRun && netChanges(decoyRun, policy);
  const lines = changes.slice(0, OBJECTS_SHOWN).flatMap(([identity, change]) => {
    const { resource, before, after } = change;
    const other = decoys?.get(identity);
    const verb = before ? (after ? 'update' : 'delete') : 'create';
    // A name that the other run does not have may have been made from a secret.
    if (decoys && !other && !before)
      return [`enforcing would create a ${resource.kind} that depends on a Secret`];
    const decoy = decoys && (other?.after ?? {});
    return [
      `enforcing would ${verb} ${resource.kind} ${keyOf(change)}${after ? ':' : ''}`,
      ...(after ? maskedDiff({ resource, given: before, result: after, secrets, decoy }) : []),
    ];
  });
  const rest = changes.length - OBJECTS_SHOWN;
  return rest > 0 ? [...lines, `and ${rest} more`] : lines;
}
