import { CONSTRAINT_GROUP, CONSTRAINT_TEMPLATE_GROUP } from '../../api/effective-definition.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import type { Dependency } from '../../api/policy.js';
import { groupOf, POLICY_GROUP } from '../../api/resources.js';
import { isRefusal } from '../member-cache/outage.js';
import { reportOnConstraint, reportOnTemplate } from '../providers/gatekeeper/reports.js';
import type { Member, Report } from '../providers/provider.js';

/**
 * What a dependency points at. `unknown` has yet to be evaluated, and `error` could not be: neither is a
 * reason to delete anything.
 */
export type DependencyState =
  | { readonly kind: 'known'; readonly compliance: string | undefined }
  | { readonly kind: 'error'; readonly compliance: string | undefined }
  | { readonly kind: 'unknown' };

export const MISSING: DependencyState = { kind: 'known', compliance: undefined };

export interface Waiting {
  readonly report: Report;
  /** The surest of the findings that are in the way. */
  readonly cause: DependencyState['kind'];
}

/** `undefined` once every dependency is met. */
export function waitingFor(
  findings: readonly (readonly [Dependency, DependencyState])[],
  ignorePending: boolean,
): Waiting | undefined {
  const unmet = findings.filter(
    ([{ compliance }, finding]) =>
      finding.kind === 'unknown' || finding.compliance === undefined || finding.compliance !== compliance,
  );
  const cause = (['known', 'error', 'unknown'] as const).find((kind) =>
    unmet.some(([, found]) => found.kind === kind),
  );
  if (!cause) return undefined;
  const names = [...new Set(unmet.map(([{ kind = '', name }]) => `${kind} ${name}`))].sort();
  const count = names.length === 1 ? '1 is' : `${names.length} are`;
  const message = `Dependencies were not satisfied: ${count} still pending (${names.join(', ')})`;
  const report: Report = ignorePending
    ? { compliance: 'Compliant', message: `${message} but ignorePending is true` }
    : { compliance: 'Pending', message };
  return { report, cause };
}

export function complianceOfObject(apiVersion: string, object: JsonObject | undefined): string | undefined {
  const group = groupOf({ apiVersion });
  if (group === CONSTRAINT_TEMPLATE_GROUP)
    return object ? reportOnTemplate(object)?.compliance : 'NonCompliant';
  if (group !== CONSTRAINT_GROUP) return stringAt(object, 'status', 'compliant');
  return object && reportOnConstraint(object)?.compliance;
}

/** For a dependency on something that the member itself holds. */
export async function findOnMember(
  { apiVersion = '', kind = '', namespace = '', name }: Dependency,
  cluster: string,
  member: Member,
): Promise<DependencyState> {
  try {
    const resource = await member.resourceOf(apiVersion, kind);
    const isPolicy = groupOf({ apiVersion }) === POLICY_GROUP && kind.endsWith('Policy');
    const located = { namespace: isPolicy ? cluster : namespace, name };
    const canExist = resource && name && (located.namespace || !resource.namespaced);
    const object = canExist ? await member.watched.get(resource, located) : undefined;
    const compliance = complianceOfObject(apiVersion, object);
    return { kind: object && compliance === undefined ? 'error' : 'known', compliance };
  } catch (error) {
    // A refusal lasts, and the dependant's last verdict must not stand for as long.
    if (isRefusal(error)) return { kind: 'error', compliance: undefined };
    throw error;
  }
}
