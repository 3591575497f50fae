import { messageOf, UserError } from '../../api/errors.js';
import { keyOf } from '../../api/object.js';
import { hideSpans } from '../../encryption/redaction/hide.js';
import { MASK, maskCiphertext } from '../../encryption/redaction/mask.js';
import { documentSearchOf, typedSecretsOf } from '../../encryption/redaction/redact.js';
import { ApiError, ConnectionError } from '../../kube/errors.js';
import { CaseRuns, type RunOptions } from './case-runs.js';
import { caveatsOf } from './caveats.js';
import { checkExpectation } from './check.js';
import type { CaseResult, PolicyTest, Problem, TestCase } from './model.js';

/** A shorter value would blot out ordinary text. The providers and the diffs hide it by where it stands. */
const MIN_SEARCHED_LENGTH = 4;

function secretsOf({ hub }: PolicyTest, { objects, expectations }: TestCase): string[] {
  const expected = expectations.flatMap(({ afterEnforcing }) => afterEnforcing?.present ?? []);
  return typedSecretsOf([...[...hub, ...objects].map(({ object }) => object), ...expected]);
}

/** About the policies that the case names, and those that changed the member under them. */
async function notesOf(runs: CaseRuns, { expectations }: TestCase, isServer: boolean): Promise<string[]> {
  const { policies: deliveries } = await runs.delivered();
  const named = new Set(expectations.map(({ policy }) => keyOf(policy)));
  const notes = new Set<string>();
  for (const { policies } of await runs.made()) {
    for (const [key, result] of policies) {
      const delivery = deliveries.get(key);
      if (delivery?.kind !== 'placed' || !(named.has(key) || result.activity.changes.length > 0)) continue;
      if (delivery.isAssumed) notes.add(`${key}: nothing in the files binds it, so it is taken as placed`);
      for (const caveat of caveatsOf(delivery.preview.replica, result, isServer))
        notes.add(`${key}: ${caveat}`);
    }
  }
  return [...notes];
}

/** An object that the hub or the member refuses leaves the case undecided, and the other cases go on. */
export async function runCase(
  test: PolicyTest,
  testCase: TestCase,
  options: RunOptions,
): Promise<CaseResult> {
  const started = performance.now();
  const { name, line } = testCase;
  const secrets = secretsOf(test, testCase);
  const runs = new CaseRuns(test, testCase, options);
  const problems: Problem[] = [];
  let notes: string[] = [];
  try {
    for (const expectation of testCase.expectations)
      problems.push(...(await checkExpectation({ runs, secrets }, expectation)));
    // With one cluster, a Placement that selects none is usual, and worth a note only beside a failure.
    const hubNotes = (await runs.delivered()).notes.filter(
      (note) => problems.length > 0 || !note.includes(' is not satisfied: '),
    );
    notes = [...hubNotes, ...(await notesOf(runs, testCase, options.backend.isServer))];
  } catch (error) {
    options.signal.throwIfAborted();
    if (![UserError, ApiError, ConnectionError].some((kind) => error instanceof kind)) throw error;
    problems.push({ kind: 'undecided', line, summary: messageOf(error), details: [] });
  }

  const parts = secrets.flatMap((secret) => [secret, ...secret.split('\n').map((part) => part.trim())]);
  const search = documentSearchOf(
    parts.filter((part) => part.length >= MIN_SEARCHED_LENGTH),
    [],
  );
  const masked = (text: string): string => maskCiphertext(hideSpans(text, search.find(text), MASK));
  return {
    name: masked(name),
    line,
    problems: problems.map((problem) => ({
      ...problem,
      summary: masked(problem.summary),
      details: problem.details.map(masked),
    })),
    notes: notes.map(masked),
    seconds: (performance.now() - started) / 1000,
  };
}
