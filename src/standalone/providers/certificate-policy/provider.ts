import { CIPHERTEXT } from '../../../api/ciphertext.js';
import { stringAt } from '../../../api/json.js';
import { matchesLabels } from '../../../api/label-selector.js';
import { keyOf } from '../../../api/object.js';
import { POLICY_GROUP } from '../../../api/resources.js';
import { selectorFrom } from '../../../api/selector-spec.js';
import { REDACTED, redactText } from '../../../encryption/redaction/redact.js';
import { digestOf } from '../../../hub/cached-policy.js';
import { TimeSlicer } from '../../../runtime/time-slicer.js';
import { selectNamespaces } from '../configuration-policy/namespaces.js';
import { refusalText } from '../configuration-policy/refusals.js';
import { RECHECK_MS, type Evaluation, type Provider, type Report, type Verdict } from '../provider.js';
import { joinWithin, MAX_MESSAGE_BYTES, templateError } from '../reports.js';
import { checkCertificate, type CheckResult } from './checks.js';
import { NO_NAMESPACES, reportOf, type CheckedSecret } from './messages.js';
import {
  CERTIFICATE_SECRETS,
  certificateSecretSchema,
  type Certificate,
  type CertificateSecret,
} from './secrets.js';
import { isCertificatePolicy, parseSpec, type CertificateSpec, type FieldError } from './spec.js';

/** For more namespaces than this, one list and one watch cover the whole member. */
const MAX_SEPARATE_NAMESPACES = 8;
/** One certificate has room for 100,000 names, which are too many to match without a pause. */
const NAMES_PER_SLICE = 100;

/** Evaluates CertificatePolicy templates on a member that has no CRD for them. It only ever reads. */
export function certificatePolicyProvider(): Provider {
  const slicer = new TimeSlicer();
  return {
    handles: isCertificatePolicy,
    unlessServed: true,
    // If the template was passed through before, its object has gone with the CRD.
    evaluate: async (evaluation) => ({ owned: [], state: {}, ...(await evaluate(evaluation, slicer)) }),
  };
}

async function evaluate(evaluation: Evaluation, slicer: TimeSlicer): Promise<Verdict> {
  const { definition, member, now, signal, secrets = [] } = evaluation;
  const parsed = await slicer.run(() => parseSpec(definition));
  if ('errors' in parsed) return { reports: [invalid(evaluation, parsed.errors)] };
  const { spec } = parsed;
  const namespaces = await selectNamespaces(spec.namespaceSelector, member.watched);
  if ('failure' in namespaces) {
    const reports: Report[] = [{ compliance: 'NonCompliant', message: namespaces.failure.message }];
    return { reports, inconclusive: true, againAfterMs: RECHECK_MS };
  }
  if (namespaces.names.length === 0) return { reports: [NO_NAMESPACES] };

  const { found, refusals } = await readSecrets(evaluation, spec, namespaces.names, slicer);
  const checked: CheckedSecret[] = [];
  let againAt = refusals.length > 0 ? now + RECHECK_MS : Infinity;
  for (const { namespace, name, certificate } of found) {
    if (!certificate) continue;
    signal.throwIfAborted();
    const { failed, changesAt } = await checkInSlices(certificate, spec, now, slicer);
    checked.push({ namespace, name, failed });
    againAt = Math.min(againAt, changesAt);
  }
  return {
    reports: [reportOf(spec, checked, refusals, secrets)],
    inconclusive: refusals.length > 0,
    againAfterMs: againAt === Infinity ? undefined : againAt - now,
    state: { passedOver: logPassedOver(evaluation, found) },
  };
}

async function checkInSlices(
  certificate: Certificate,
  spec: CertificateSpec,
  now: number,
  slicer: TimeSlicer,
): Promise<CheckResult> {
  for (let start = 0; ; start += NAMES_PER_SLICE) {
    const dnsNames = certificate.dnsNames.slice(start, start + NAMES_PER_SLICE);
    const result = await slicer.run(() => checkCertificate({ ...certificate, dnsNames }, spec, now));
    if (result.failed.includes('names') || start + NAMES_PER_SLICE >= certificate.dnsNames.length)
      return result;
  }
}

function invalid({ definition }: Evaluation, errors: readonly FieldError[]): Report {
  const name = JSON.stringify(stringAt(definition, 'metadata', 'name') ?? '');
  const causes = errors.map(({ path, message }) => `${path.join('.')}: ${message}`).join(', ');
  const text = `Failed to create policy template: CertificatePolicy.${POLICY_GROUP} ${name} is invalid: ${causes}`;
  return templateError(text.replace(CIPHERTEXT, REDACTED));
}

async function readSecrets(
  { member, secrets }: Evaluation,
  { labelSelector }: CertificateSpec,
  namespaces: readonly string[],
  slicer: TimeSlicer,
): Promise<{ readonly found: readonly CertificateSecret[]; readonly refusals: readonly string[] }> {
  const [selected, labels] = [new Set(namespaces), selectorFrom({ matchLabels: labelSelector })];
  const found: CertificateSecret[] = [];
  const refusals: string[] = [];
  for (const scope of namespaces.length > MAX_SEPARATE_NAMESPACES ? [''] : namespaces) {
    try {
      for (const listed of await member.listProjected(CERTIFICATE_SECRETS, scope)) {
        const secret = await slicer.run(() => certificateSecretSchema.parse(listed));
        if (selected.has(secret.namespace) && matchesLabels(labels, secret.labels)) found.push(secret);
      }
    } catch (error) {
      refusals.push(`${scope ? `namespace ${scope}` : 'all namespaces'} (${refusalText(error, secrets)})`);
    }
  }
  return { found, refusals };
}

/** Names the Secrets whose key holds no certificate, unless the state's digest of them shows that this was done. */
function logPassedOver(
  { log, state, secrets = [] }: Evaluation,
  found: readonly CertificateSecret[],
): string | undefined {
  const names = found.filter(({ certificate }) => !certificate).map(keyOf);
  if (names.length === 0) return undefined;
  const digest = digestOf(names);
  if (digest !== state?.passedOver) {
    const listed = redactText(joinWithin(names, ', ', MAX_MESSAGE_BYTES), secrets);
    log.warn({ names: listed }, 'Passing over Secrets whose certificate cannot be read');
  }
  return digest;
}
