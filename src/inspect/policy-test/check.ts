import { jsonEqual, type JsonObject } from '../../api/json.js';
import { keyOf } from '../../api/object.js';
import type { Compliance } from '../../api/policy.js';
import { isTemplateErrorMessage } from '../../api/replica-status.js';
import type { CaseRuns, Lookup } from './case-runs.js';
import { changesByEnforcing } from './changes.js';
import type { Delivery } from './deliver.js';
import { maskedDiff } from './masked-diff.js';
import { definesKind, kindOf } from './member/kinds.js';
import type { AfterEnforcing, Expectation, Problem } from './model.js';
import { comparablePair } from './stated-fields.js';
import { verdictOf, type KnownVerdict } from './verdict.js';

type Finding = Omit<Problem, 'line'>;

export interface CheckContext {
  readonly runs: CaseRuns;
  readonly secrets: readonly string[];
}

const failed = (summary: string, details: readonly string[] = []): Finding => ({
  kind: 'failed',
  summary,
  details,
});
const undecided = (summary: string): Finding => ({ kind: 'undecided', summary, details: [] });

function messagesOf({ messages }: KnownVerdict): string[] {
  return messages.flatMap(({ template, text }) => `${template}: ${text}`.split('\n'));
}

function mismatchOf(expected: Compliance | undefined, { compliance }: KnownVerdict): string | undefined {
  return expected === undefined || expected === compliance
    ? undefined
    : `expected ${expected}, but it is ${compliance ?? 'without a verdict'}`;
}

/** `undefined` if the policy is placed, as was expected. */
function checkPlacement(delivery: Delivery | undefined, placed: boolean | undefined): Finding[] | undefined {
  if (!delivery) return [undecided("it is no root policy: it is a replica, or in a cluster's namespace")];
  if (delivery.kind === 'unknown') return [undecided(`it cannot be rendered: ${delivery.reason}`)];
  if (delivery.kind === 'unplaced')
    return placed === false ? [] : [failed(`it is not placed: ${delivery.reason}`)];
  if (delivery.isAssumed && placed !== undefined)
    return [failed('"placed" cannot be checked, since nothing in the files binds it to a placement')];
  return placed === false ? [failed('expected it not to be placed, but it is')] : undefined;
}

async function checkVerdict({ runs, secrets }: CheckContext, expectation: Expectation): Promise<Finding[]> {
  const { template, compliance, message, afterEnforcing } = expectation;
  if ((compliance ?? message) === undefined && (template === undefined || afterEnforcing)) return [];
  const policy = keyOf(expectation.policy);
  const verdict = verdictOf((await runs.run()).policies.get(policy), template);
  if (typeof verdict === 'string') return [undecided(verdict)];

  const findings: Finding[] = [];
  const mismatch = mismatchOf(compliance, verdict);
  if (mismatch) {
    const changes =
      verdict.compliance === 'NonCompliant' ? await changesByEnforcing(runs, policy, secrets) : [];
    // Enforcing changes nothing where a status differs, and only the provider's diff shows that.
    const diffs = changes.length > 0 ? changes : verdict.diffs.flatMap((diff) => diff.trimEnd().split('\n'));
    findings.push(failed(mismatch, [...messagesOf(verdict), ...diffs]));
  }
  const isByError = verdict.messages.some(({ text }) => isTemplateErrorMessage(text));
  if (compliance === 'NonCompliant' && !mismatch && message === undefined && isByError)
    findings.push(
      failed(
        'it is NonCompliant through a template error. To expect that, give a "message" too',
        messagesOf(verdict),
      ),
    );
  if (message !== undefined && !verdict.messages.some(({ text }) => text.includes(message.trim())))
    findings.push(failed(`no message contains "${message.trim()}"`, mismatch ? [] : messagesOf(verdict)));
  return findings;
}

function labelOf(stated: JsonObject, { name }: Lookup): string {
  return `${kindOf(stated).kind} ${keyOf(name)}`;
}

async function checkObject(
  { runs, secrets }: CheckContext,
  policy: string,
  stated: JsonObject,
  isWanted: boolean,
): Promise<Finding | undefined> {
  const { lookups, policies } = await runs.run(policy);
  const lookup = lookups.get(stated);
  const { apiVersion, kind } = kindOf(stated);
  if (!lookup?.resource) {
    const changes = policies.get(policy)?.activity.changes ?? [];
    // A kind that is not served is most likely mistyped, unless it went with its CRD.
    const wentWithCrd = changes.some(({ before }) => before && definesKind(before, { apiVersion, kind }));
    return !isWanted && wentWithCrd ? undefined : failed(`the member does not serve ${kind} (${apiVersion})`);
  }
  const { resource, object } = lookup;
  const label = labelOf(stated, lookup);
  if (!isWanted) return object && failed(`${label} is still there`);
  if (!object) return failed(`${label} is missing`);
  const { expected, found } = comparablePair(stated, object);
  if (jsonEqual(expected, found)) return undefined;
  const decoyRun = await runs.decoyRun(policy);
  const decoy = decoyRun && (decoyRun.lookups.get(stated)?.object ?? {});
  const diff = maskedDiff({ resource, given: expected, result: found, secrets, decoy });
  return failed(`${label} differs (- expected, + found)`, diff);
}

async function checkEnforced(
  context: CheckContext,
  expectation: Expectation,
  after: AfterEnforcing,
): Promise<Finding[]> {
  const policy = keyOf(expectation.policy);
  const verdict = verdictOf((await context.runs.run(policy)).policies.get(policy), expectation.template);
  if (typeof verdict === 'string') return [undecided(verdict)];
  const mismatch = mismatchOf(after.compliance, verdict);
  const findings = [mismatch === undefined ? undefined : failed(mismatch)];
  for (const stated of after.present) findings.push(await checkObject(context, policy, stated, true));
  for (const stated of after.absent) findings.push(await checkObject(context, policy, stated, false));
  // The messages are given once, and only if they tell of a repair that failed.
  const messages = mismatch !== undefined || verdict.compliance !== 'Compliant' ? messagesOf(verdict) : [];
  return findings
    .filter((finding) => finding !== undefined)
    .map(({ kind, summary, details }, index) => ({
      kind,
      summary: `after enforcing, ${summary}`,
      details: index === 0 ? [...messages, ...details] : details,
    }));
}

/** What is wrong with one expectation. Its diffs are masked, and its other text has yet to be. */
export async function checkExpectation(context: CheckContext, expectation: Expectation): Promise<Problem[]> {
  const { line, policy, template, placed, afterEnforcing } = expectation;
  const delivery = (await context.runs.delivered()).policies.get(keyOf(policy));
  const findings = checkPlacement(delivery, placed) ?? [
    ...(await checkVerdict(context, expectation)),
    ...(afterEnforcing ? await checkEnforced(context, expectation, afterEnforcing) : []),
  ];
  const subject = keyOf(policy) + (template === undefined ? '' : `, template ${template}`);
  // Both runs may lack a verdict for the same reason.
  const distinct = new Map(findings.map((finding) => [finding.summary, finding]));
  return [...distinct.values()].map((finding) => ({
    ...finding,
    line,
    summary: `${subject}: ${finding.summary}`,
  }));
}
