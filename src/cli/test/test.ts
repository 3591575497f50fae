import { codeOf, UserError } from '../../api/errors.js';
import { junitOf } from '../../inspect/policy-test/junit.js';
import type { MemberBackend } from '../../inspect/policy-test/member/backend.js';
import { IN_MEMORY } from '../../inspect/policy-test/member/memory.js';
import {
  outcomeOfCase,
  type CaseResult,
  type PolicyTest,
  type TestResult,
} from '../../inspect/policy-test/model.js';
import { runCase } from '../../inspect/policy-test/run-case.js';
import { builtInProviders } from '../../standalone/providers/built-in.js';
import { templateOptionsOf } from '../template-flags.js';
import { print, progress } from '../terminal.js';
import type { TestFlags } from './flags.js';
import { caseText, summaryText } from './text.js';

/** The Dockerfile deletes the sandbox's code and the packages that only it needs. */
function explainMissingSandbox(error: unknown): never {
  if (codeOf(error) !== 'ERR_MODULE_NOT_FOUND') throw error;
  throw new UserError(
    '--server is not available here: the container image leaves out the sandbox. Leave the flag out, or run the command in a checkout.',
    { cause: error },
  );
}

async function withBackend<T>(
  flags: TestFlags,
  signal: AbortSignal,
  use: (backend: MemberBackend) => Promise<T>,
): Promise<T> {
  if (!flags.server) return use(IN_MEMORY);
  const { startServerBackend } = await import('../../sandbox/commands.js').catch(explainMissingSandbox);
  const backend = await startServerBackend(signal);
  return use(backend).finally(backend.stop);
}

async function runAll(
  tests: readonly PolicyTest[],
  flags: TestFlags,
  backend: MemberBackend,
  signal: AbortSignal,
): Promise<TestResult[]> {
  const templates = templateOptionsOf(flags);
  const options = { backend, templates, providers: builtInProviders(templates), signal };
  const results: TestResult[] = [];
  for (const test of tests) {
    const cases: CaseResult[] = [];
    for (const testCase of test.cases) {
      const meter = progress(`Running ${test.name}: ${testCase.name}`);
      const result = await runCase(test, testCase, options).finally(() => meter.done());
      if (flags.output === 'text') await print(caseText(test, result));
      cases.push(result);
    }
    results.push({ name: test.name, file: test.file, cases });
  }
  return results;
}

/** Resolves to the exit status. */
export async function runTests(
  tests: readonly PolicyTest[],
  flags: TestFlags,
  signal: AbortSignal,
): Promise<number> {
  const results = await withBackend(flags, signal, (backend) => runAll(tests, flags, backend, signal)).catch(
    (error: unknown) => {
      throw signal.aborted ? new UserError('Interrupted before all cases had run.', { cause: error }) : error;
    },
  );
  const cases = results.flatMap((result) => result.cases);
  await print(flags.output === 'junit' ? junitOf(results) : summaryText(cases));
  if (flags.output === 'junit') process.stderr.write(summaryText(cases));
  return cases.every((one) => outcomeOfCase(one) === 'passed') ? 0 : 1;
}
