import { parseAllDocuments } from 'yaml';
import { isJsonArray, isJsonObject, valueAt, type Json, type JsonObject } from '../../src/api/json.js';
import { USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { startHub, type Hub } from '../../src/sandbox/hub.js';

export const OPERATOR = 'governance-policy-propagator';
export const IN_NAMESPACE = `--namespace=${USUAL_NAMESPACE}`;

/** A hub as strict as any, whose operator namespace enforces the `restricted` Pod Security standard. */
export async function startStrictHub(): Promise<Hub> {
  const hub = await startHub({
    apiServerFlags: [
      '--enable-admission-plugins=OwnerReferencesPermissionEnforcement',
      // The webhook Service has no endpoints here. Without this, the server would dial its cluster address.
      '--enable-aggregator-routing=true',
    ],
  });
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await apply(hub, [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: USUAL_NAMESPACE, labels } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace: USUAL_NAMESPACE } },
  ]);
  return hub;
}

export const apply = (hub: Hub, items: readonly JsonObject[], ...flags: string[]): Promise<string> =>
  hub.kubectl(['apply', '-f', '-', ...flags], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));

export async function build(hub: Hub, folder: string): Promise<JsonObject[]> {
  const documents = parseAllDocuments(await hub.kubectl(['kustomize', folder]));
  return documents.map((document): unknown => document.toJS()).filter(isJsonObject);
}

export function listAt(value: Json | undefined, ...path: readonly string[]): readonly Json[] {
  const list = valueAt(value, ...path);
  return isJsonArray(list) ? list : [];
}
