import type { Resource } from '../api/resources.js';

/** Which objects of a resource. An absent or empty part leaves that open. */
export interface ObjectSelection {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

export interface ObjectTarget {
  readonly namespace?: string;
  readonly name: string;
  readonly subresource?: string;
}

/** Names come from users' objects, and must not be able to address another path. */
function segment(text: string): string {
  if (text === '' || text === '.' || text === '..' || /[/%]/.test(text)) {
    throw new RangeError(`${JSON.stringify(text)} is not a valid name`);
  }
  return encodeURIComponent(text);
}

export function apiVersionPath(apiVersion: string): string {
  const parts = apiVersion.split('/');
  if (parts.length > 2) throw new RangeError(`${JSON.stringify(apiVersion)} is not a valid API version`);
  return `/${parts.length === 1 ? 'api' : 'apis'}/${parts.map(segment).join('/')}`;
}

export function collectionPath(resource: Resource, namespace: string | undefined): string {
  const scope = resource.namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  return `${apiVersionPath(resource.apiVersion)}${scope}/${resource.plural}`;
}

export function objectPath(resource: Resource, { namespace, name, subresource }: ObjectTarget): string {
  return `${collectionPath(resource, namespace)}/${segment(name)}${subresource ? `/${subresource}` : ''}`;
}

export function selectionPath(
  resource: Resource,
  { namespace, labelSelector, fieldSelector }: ObjectSelection,
  parameters: Readonly<Record<string, string | undefined>>,
): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({ labelSelector, fieldSelector, ...parameters })) {
    if (value) query.set(name, value);
  }
  return `${collectionPath(resource, namespace)}?${query.toString()}`;
}

/** The field selector for one name. */
export function byName(name: string): string {
  return `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
}
