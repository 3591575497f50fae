import { stringAt, type JsonObject } from '../../../api/json.js';
import { metadataOf } from '../../../api/object.js';
import type { Report } from '../provider.js';
import { joinWithin, MAX_MESSAGE_BYTES, templateError } from '../reports.js';
import { errorsOf, isAuditorBehind, isBehind, statusOf, type Violation } from './status.js';

export const WEBHOOK_CONFIGURATION = 'gatekeeper-validating-webhook-configuration';

const NO_WEBHOOK = `The Gatekeeper validating webhook is disabled, so the constraint denies nothing: the ValidatingWebhookConfiguration ${WEBHOOK_CONFIGURATION} is absent`;
/** Leaves room for the compliance, the sentence on the webhook, and the count of what is left out. */
const MAX_LIST_BYTES = MAX_MESSAGE_BYTES - NO_WEBHOOK.length - 50;

/** What is known of a constraint besides its own status. */
interface ConstraintContext {
  readonly lacksWebhook?: boolean;
  readonly isAuditOutdated?: boolean;
}

const titleOf = (object: JsonObject): string =>
  `${stringAt(object, 'kind') ?? ''} ${metadataOf(object).name}`;

const unreadable = (object: JsonObject): Report =>
  templateError(`The status of ${titleOf(object)} does not have the form that Gatekeeper writes`);

/** For a ConstraintTemplate. `undefined` until Gatekeeper has taken up this generation. */
export function reportOnTemplate(template: JsonObject): Report | undefined {
  const status = statusOf(template);
  if (!status) return unreadable(template);
  const failure = `${titleOf(template)} did not compile`;
  // `created` is true if any one pod has it, so an error counts whatever that says.
  const errors = errorsOf(template);
  if (errors.length > 0) return templateError(`${failure}: ${joinWithin(errors, '; ', MAX_LIST_BYTES)}`);
  if (typeof status.created !== 'boolean' || status.byPod?.some((pod) => isBehind(pod, template)))
    return undefined;
  if (!status.created) return templateError(`${failure}, and Gatekeeper gives no cause`);
  const change = metadataOf(template).generation > 1 ? 'updated' : 'created';
  return { compliance: 'Compliant', message: `${titleOf(template)} was ${change} successfully` };
}

export function actionOf(constraint: JsonObject): string {
  return stringAt(constraint, 'spec', 'enforcementAction') || 'deny';
}

function describe(
  { enforcementAction, message, kind, namespace, name }: Violation,
  constraint: JsonObject,
): string {
  const where = `${kind ?? ''} ${namespace ? `${namespace}/` : ''}${name ?? ''}`;
  return `${enforcementAction || actionOf(constraint)} - ${message ?? ''} (on ${where})`;
}

/** Gatekeeper lists only the first 20 violations by default, and can be set to list none. */
function auditReport(constraint: JsonObject, total: number, violations: readonly Violation[]): Report {
  const listed = violations.map((violation) => describe(violation, constraint));
  if (listed.length > 0)
    return {
      compliance: 'NonCompliant',
      message: joinWithin(listed, '; ', MAX_LIST_BYTES, Math.max(total, listed.length)),
    };
  return total === 0
    ? { compliance: 'Compliant', message: 'The constraint has no violations' }
    : {
        compliance: 'NonCompliant',
        message: `The constraint has ${total} violations, and Gatekeeper lists none of them`,
      };
}

/** `undefined` until Gatekeeper has audited this generation. */
export function reportOnConstraint(
  constraint: JsonObject,
  { lacksWebhook, isAuditOutdated }: ConstraintContext = {},
): Report | undefined {
  const status = statusOf(constraint);
  if (!status) return unreadable(constraint);
  // An audit finds no violations of a constraint that Gatekeeper could not load.
  const errors = errorsOf(constraint);
  if (errors.length > 0)
    return templateError(
      `Gatekeeper did not load ${titleOf(constraint)}: ${joinWithin(errors, '; ', MAX_LIST_BYTES)}`,
    );
  if (typeof status.totalViolations !== 'number') return undefined;
  const audit =
    isAuditOutdated || isAuditorBehind(constraint)
      ? undefined
      : auditReport(constraint, status.totalViolations, status.violations ?? []);
  if (!lacksWebhook) return audit;
  return { compliance: 'NonCompliant', message: audit ? `${NO_WEBHOOK}; ${audit.message}` : NO_WEBHOOK };
}
