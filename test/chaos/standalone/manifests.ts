import { stringify } from 'yaml';
import type { JsonObject } from '../../../src/api/json.js';
import { definition, templates } from '../../support/objects.js';
import type { Catalog } from './catalog.js';
import type { Entry, Policy, Template } from './model.js';

/** The ConfigMap that templates look up, in the seed's namespace on the hub and on each member. */
export const SWITCH = 'switch';

function entryOf(catalog: Catalog, { item, key, value }: Entry): JsonObject {
  const { resource, namespace, name, fixed, exact } = catalog.get(item);
  const metadata: JsonObject = namespace ? { namespace, name } : { name };
  return {
    complianceType: exact ? 'mustonlyhave' : 'musthave',
    objectDefinition: {
      apiVersion: resource.apiVersion,
      kind: resource.kind,
      metadata,
      ...(fixed ?? { data: { [key]: value } }),
    },
  };
}

function definitionOf(catalog: Catalog, { name, prune, lookup, entries }: Template): JsonObject {
  const list = entries.map((entry) => entryOf(catalog, entry));
  if (!lookup) return definition({ pruneObjectBehavior: prune, 'object-templates': list }, name);
  const [open, close] = lookup.startsWith('hub') ? ['{{hub', 'hub}}'] : ['{{', '}}'];
  const condition = lookup.endsWith('required')
    ? `fromConfigMap "${catalog.namespace}" "${SWITCH}" "on"`
    : `lookup "v1" "ConfigMap" "${catalog.namespace}" "${SWITCH}"`;
  const raw = `${open} if (${condition}) ${close}\n${stringify(list, { version: '1.1' })}${open} else ${close}\n[]\n${open} end ${close}\n`;
  return definition({ pruneObjectBehavior: prune, 'object-templates-raw': raw }, name);
}

export function specOf(catalog: Catalog, policy: Policy): JsonObject {
  return {
    disabled: false,
    remediationAction: policy.action,
    ...templates(...policy.templates.map((template) => definitionOf(catalog, template))),
  };
}

export function describePolicy({ name, action, placement, templates }: Policy): string {
  const parts = templates.map(({ name, prune, lookup, entries }) => {
    const items = entries.map(({ item, key, value }) => `${item}.${key}=${value}`);
    return `${name}(${[prune, lookup].filter(Boolean).join(', ')}: ${items.join(' ')})`;
  });
  return `${name} ${action} on ${placement} ${parts.join(' ')}`;
}
