import { z } from 'zod';
import { CONSTRAINT_GROUP, CONSTRAINT_TEMPLATE_GROUP } from '../../../api/effective-definition.js';
import { stringAt, valueAt, type JsonObject } from '../../../api/json.js';
import { clusterScoped, groupOf, type Resource } from '../../../api/resources.js';
import type { DependencyState } from '../../syncer/dependencies.js';
import { refusalText } from '../configuration-policy/refusals.js';
import { RECHECK_MS, type Evaluation, type Member, type Report, type Verdict } from '../provider.js';
import { isTemplateError } from '../reports.js';
import { auditMarkAfter, isAuditOutdated } from './audit.js';
import { actionOf, reportOnConstraint, reportOnTemplate, WEBHOOK_CONFIGURATION } from './reports.js';

const WEBHOOK_CONFIGURATIONS = clusterScoped(
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
  'validatingwebhookconfigurations',
);
const WEBHOOK_POINTS: readonly string[] = ['validation.gatekeeper.sh', '*'];

const scopedActionsSchema = z
  .array(z.object({ action: z.string(), enforcementPoints: z.array(z.object({ name: z.string() })) }))
  .catch([]);

export function isGatekeeperKind(resource: Pick<Resource, 'apiVersion'>): boolean {
  return [CONSTRAINT_GROUP, CONSTRAINT_TEMPLATE_GROUP].includes(groupOf(resource));
}

function isConstraint(object: JsonObject): boolean {
  return groupOf({ apiVersion: stringAt(object, 'apiVersion') ?? '' }) === CONSTRAINT_GROUP;
}

function deniesByWebhook(constraint: JsonObject): boolean {
  const action = actionOf(constraint).toLowerCase();
  if (action !== 'scoped') return action === 'deny';
  return scopedActionsSchema
    .parse(valueAt(constraint, 'spec', 'scopedEnforcementActions'))
    .some(
      (scoped) =>
        scoped.action === 'deny' &&
        scoped.enforcementPoints.some(({ name }) => WEBHOOK_POINTS.includes(name)),
    );
}

async function reportOn(object: JsonObject, member: Member, isOutdated = false): Promise<Report | undefined> {
  if (!isConstraint(object)) return reportOnTemplate(object);
  const lacksWebhook =
    deniesByWebhook(object) &&
    !(await member.watched.get(WEBHOOK_CONFIGURATIONS, { namespace: '', name: WEBHOOK_CONFIGURATION }));
  return reportOnConstraint(object, { lacksWebhook, isAuditOutdated: isOutdated });
}

/** What Gatekeeper says of an object that a template applied. The verdict's state has only the field `audit`. */
export async function relayGatekeeper(
  object: JsonObject,
  { member, state, now }: Evaluation,
): Promise<Verdict> {
  const audit = isConstraint(object) ? auditMarkAfter(state?.audit, object, now) : undefined;
  try {
    const report = await reportOn(object, member, isAuditOutdated(audit, object));
    return { reports: report ? [report] : [], state: { audit } };
  } catch (error) {
    const message = `Failed to get the ValidatingWebhookConfiguration ${WEBHOOK_CONFIGURATION}: ${refusalText(error)}`;
    const reports: Report[] = [{ compliance: 'NonCompliant', message }];
    return { reports, state: { audit }, inconclusive: true, againAfterMs: RECHECK_MS };
  }
}

/** For a dependency on a Gatekeeper object that no template applied. Without a verdict on it, nothing is pruned. */
export async function findGatekeeperObject(object: JsonObject, member: Member): Promise<DependencyState> {
  const report = await reportOn(object, member);
  if (!report) return { kind: 'unknown' };
  return { kind: isTemplateError(report) ? 'error' : 'known', compliance: report.compliance };
}
