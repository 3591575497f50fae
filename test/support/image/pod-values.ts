// What a kubelet reads for a pod: its own fields, the data of Secrets and ConfigMaps, and its environment.
import { objectAt, stringAt } from '../../../src/api/json.js';
import { CONFIG_MAPS, SECRETS, type Resource } from '../../../src/api/resources.js';
import type { Hub } from '../../../src/sandbox/hub.js';
import { POD_IP } from './network.js';
import type { PodObject } from './pod-spec.js';

type Values = Record<string, string>;

export function fieldOf(pod: PodObject, fieldPath: string): string {
  if (fieldPath === 'status.podIP') return POD_IP;
  const [, path = fieldPath, key] = /^(.+)\['(.+)'\]$/.exec(fieldPath) ?? [];
  const { metadata, spec } = pod;
  const fields = { metadata, spec: { serviceAccountName: spec.serviceAccountName, nodeName: 'node' } };
  if (key !== undefined) return stringAt(fields, ...path.split('.'), key) ?? '';
  const value = stringAt(fields, ...path.split('.'));
  if (value === undefined) throw new Error(`These tests do not provide the field ${fieldPath}.`);
  return value;
}

export async function dataOf(
  cluster: Hub,
  { metadata: { namespace } }: PodObject,
  resource: Resource,
  { name, optional }: { name: string; optional?: boolean },
): Promise<Values> {
  const object = await cluster.client.get(resource, { namespace, name });
  if (!object && !optional) throw new Error(`The pod needs the ${resource.kind} ${name}.`);
  const encoding = resource === SECRETS ? 'base64' : 'utf8';
  return Object.fromEntries(
    Object.entries(objectAt(object, 'data') ?? {}).map(([key, value]) => [
      key,
      Buffer.from(String(value), encoding).toString(),
    ]),
  );
}

/** Replaces `$(NAME)` as Kubernetes does: `$$` escapes it, and an unknown name stays. */
export const expand = (text: string, env: Values): string =>
  text.replace(/\$\$|\$\(([^)]+)\)/g, (whole, name?: string) => (name ? (env[name] ?? whole) : '$'));

export async function environmentOf(cluster: Hub, pod: PodObject): Promise<Values> {
  const { hostname, port } = new URL(cluster.server);
  const env: Values = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
  for (const { name, value, valueFrom = {} } of pod.spec.containers[0].env) {
    const { fieldRef, secretKeyRef, configMapKeyRef } = valueFrom;
    const keyRef = secretKeyRef ?? configMapKeyRef;
    if (keyRef) {
      const found = (await dataOf(cluster, pod, secretKeyRef ? SECRETS : CONFIG_MAPS, keyRef))[keyRef.key];
      if (found !== undefined) env[name] = found;
      else if (!keyRef.optional) throw new Error(`${keyRef.name} lacks the key ${keyRef.key}.`);
    } else {
      env[name] = fieldRef ? fieldOf(pod, fieldRef.fieldPath) : expand(value, env);
    }
  }
  return env;
}
