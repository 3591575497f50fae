import { CONSTRAINT_GROUP, CONSTRAINT_TEMPLATE_GROUP } from '../../api/effective-definition.js';
import { messageOf } from '../../api/errors.js';
import { jsonEqual, objectAt, stringAt, type JsonObject } from '../../api/json.js';
import { versionOf } from '../../api/object.js';
import { NEEDS_OPERATOR_CONTROLLER, isOperatorPolicy } from '../../api/operator-policy.js';
import {
  CRDS,
  groupOf,
  NAMESPACES,
  POLICY_GROUP,
  qualifiedName,
  type Resource,
} from '../../api/resources.js';
import { ANNOTATIONS, LABELS } from '../../api/well-known.js';
import { decryptedValuesOf } from '../../encryption/open.js';
import { redactReport, reportSecretsOf } from '../../encryption/redaction/reports.js';
import { digestOf } from '../../hub/cached-policy.js';
import { isConflict } from '../../kube/errors.js';
import { isRefusal } from '../member-cache/outage.js';
import { isGatekeeperKind, relayGatekeeper } from './gatekeeper/relay.js';
import { RECHECK_MS, type Evaluation, type Report, type Verdict } from './provider.js';
import { relayed } from './relay.js';
import { nameClash, templateError } from './reports.js';

const OWNER_LABEL = `${POLICY_GROUP}/policy`;
const POLICY_TYPE_LABEL = `${POLICY_GROUP}/policy-type`;
const ADVICE: ReadonlyMap<string, string> = new Map([
  [CONSTRAINT_TEMPLATE_GROUP, 'check if Gatekeeper is installed'],
  [CONSTRAINT_GROUP, 'check if the required ConstraintTemplate has been deployed'],
]);

interface PassThroughEvaluation extends Evaluation {
  /** Makes sure that the cluster's namespace on the member has the cluster's key. */
  readonly copyKey: () => Promise<void>;
}

const failed = (cause: string): Verdict => ({ reports: [templateError(cause)], againAfterMs: RECHECK_MS });

/** Applies a template of any policy kind that the member serves, and relays what that kind's controller finds. */
export async function passThrough(evaluation: PassThroughEvaluation): Promise<Verdict> {
  const { definition, member } = evaluation;
  const [apiVersion, kind] = [stringAt(definition, 'apiVersion') ?? '', stringAt(definition, 'kind') ?? ''];
  const group = groupOf({ apiVersion });
  const gvk = `${group ? '' : '/'}${apiVersion}, Kind=${kind}`;
  const resource = await member.resourceOf(apiVersion, kind);
  if (!resource) {
    const advice = ADVICE.get(group) ?? 'check if you have the CRD deployed';
    const note = isOperatorPolicy(definition) ? `. ${NEEDS_OPERATOR_CONTROLLER}` : '';
    return failed(`Mapping not found, ${advice}: the resource version was not found: ${gvk}${note}`);
  }
  try {
    if (!(await isPolicyKind(resource, evaluation)))
      return failed(`policy-template kind is not supported: ${gvk}`);
    return await apply(resource, evaluation);
  } catch (error) {
    if (!isRefusal(error) || isConflict(error)) throw error;
    return failed(`Failed to get the object in the policy template: ${messageOf(error)}`);
  }
}

/** Whether the object, as it was last applied, needs the key. A later version may have been refused. */
export function appliedUsesKey(state: JsonObject | undefined): boolean {
  return state?.usesKey === true;
}

async function isPolicyKind(resource: Resource, { member }: Evaluation): Promise<boolean> {
  const group = groupOf(resource);
  if (isGatekeeperKind(resource)) return true;
  // A Policy on a member that is also a hub would be taken for a root, or deleted as a stray.
  if (group === POLICY_GROUP && /.Policy$/.test(resource.kind)) return true;
  const crd = await member.live.get(CRDS, { namespace: '', name: qualifiedName(resource) });
  return stringAt(crd, 'metadata', 'labels', POLICY_TYPE_LABEL) === 'template';
}

function wantedOf({ namespaced }: Resource, { definition, cluster, replica }: Evaluation): JsonObject {
  const labels = {
    ...objectAt(definition, 'metadata', 'labels'),
    [OWNER_LABEL]: replica,
    'cluster-name': cluster,
    'cluster-namespace': cluster,
    [LABELS.clusterName]: cluster,
    [LABELS.clusterNamespace]: cluster,
  };
  const metadata = {
    ...objectAt(definition, 'metadata'),
    namespace: namespaced ? cluster : undefined,
    labels,
  };
  return { ...definition, metadata, status: undefined };
}

/** The server adds defaults, so the live spec is compared with what it stored for this very definition. */
function isApplied(wanted: JsonObject, live: JsonObject, state: JsonObject | undefined): boolean {
  const hasAll = (field: string): boolean =>
    Object.entries(objectAt(wanted, 'metadata', field) ?? {}).every(
      ([key, value]) => stringAt(live, 'metadata', field, key) === value,
    );
  const isSame = jsonEqual({ ...state, audit: undefined }, stateOf(wanted, live));
  return hasAll('labels') && hasAll('annotations') && isSame;
}

/** The kind's controller looks for the key in the namespace of its objects. */
function usesKey(wanted: JsonObject): boolean {
  return (
    versionOf(wanted).namespace !== '' &&
    Boolean(stringAt(wanted, 'metadata', 'annotations', ANNOTATIONS.encryptionIv))
  );
}

function stateOf(wanted: JsonObject, live: JsonObject): JsonObject {
  return {
    wanted: digestOf(wanted),
    stored: digestOf(live.spec ?? null),
    usesKey: usesKey(wanted) || undefined,
  };
}

/** The kind's controller decrypts the object and runs its templates, so its report may quote the results. */
function redacted({ compliance, message }: Report, { definition, keys }: Evaluation): Report {
  const secrets = reportSecretsOf(definition, {
    lookedUp: [],
    decrypted: decryptedValuesOf(definition, keys),
  });
  return { compliance, message: redactReport(message, secrets, { compliance }) };
}

async function apply(resource: Resource, evaluation: PassThroughEvaluation): Promise<Verdict> {
  const { member, replica, state } = evaluation;
  const wanted = wantedOf(resource, evaluation);
  const { namespace, name } = versionOf(wanted);
  let live = await member.watched.get(resource, { namespace, name });
  const owner = stringAt(live, 'metadata', 'labels', OWNER_LABEL);
  const isInherited = live && evaluation.inherit?.(versionOf(live).uid) !== undefined;
  if (live && owner !== replica && !isInherited)
    return { reports: [nameClash(resource.kind, name, owner)], againAfterMs: RECHECK_MS, owned: [] };
  try {
    if (!live && namespace && !(await member.live.get(NAMESPACES, { namespace: '', name: namespace })))
      await member.create(NAMESPACES, { metadata: { name: namespace } });
    if (usesKey(wanted)) await evaluation.copyKey();
    if (!live) {
      live = await member.create(resource, wanted);
    } else if (!isApplied(wanted, live, state)) {
      const { labels, annotations } = objectAt(wanted, 'metadata') ?? {};
      const metadata = { ...objectAt(live, 'metadata'), labels, annotations };
      live = await member.update(resource, { ...wanted, metadata, status: live.status });
    }
  } catch (error) {
    if (!isRefusal(error) || isConflict(error)) throw error;
    return failed(
      `Failed to ${live ? `update policy template ${name}` : 'create policy template'}: ${messageOf(error)}`,
    );
  }
  const { apiVersion, kind } = resource;
  const owned = [{ apiVersion, kind, namespace, name, uid: versionOf(live).uid, created: true }];
  const applied = stateOf(wanted, live);
  evaluation.remember({ owned, state: { ...applied, audit: state?.audit } });
  const found: Verdict = isGatekeeperKind(resource)
    ? await relayGatekeeper(live, evaluation)
    : { reports: relayed(resource, live) };
  return {
    ...found,
    reports: found.reports.map((report) => redacted(report, evaluation)),
    owned,
    state: { ...applied, ...found.state },
  };
}
