import type { JsonObject } from '../../../src/api/json.js';
import { CONFIG_MAPS, CRDS, NAMESPACES, namespaced, type Resource } from '../../../src/api/resources.js';

/** An object that a seed's policies may name. Each member can have one of it. */
export interface Item {
  readonly id: string;
  readonly resource: Resource;
  readonly namespace?: string;
  readonly name: string;
  /** The id of the Namespace or CRD that it cannot exist without, if policies manage that too. */
  readonly container?: string;
  /** Present for a Namespace or CRD, which is always wanted as it stands here. The others have `data`. */
  readonly fixed?: JsonObject;
  /** It is wanted with `mustonlyhave`, and so by every template with the same data. */
  readonly exact?: boolean;
}

/** The names of one seed. Seeds share the members, so each has namespaces and an API group of its own. */
export class Catalog {
  /** On the hub it holds the policies. On a member it is made by hand, and no policy names it. */
  readonly namespace: string;
  readonly teamNamespace: string;
  readonly items: readonly Item[];

  constructor(prefix: string, { withCrd }: { readonly withCrd: boolean }) {
    const [namespace, team, group] = [prefix, `${prefix}-team`, `${prefix}.example.com`];
    const configMap = (name: string, more: Partial<Item> = {}): Item => ({
      id: name,
      resource: CONFIG_MAPS,
      namespace,
      name,
      ...more,
    });
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const spec = {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    };
    const custom: Item[] = [
      { id: 'crd', resource: CRDS, name: `widgets.${group}`, fixed: { spec } },
      configMap('widget', { resource: namespaced(`${group}/v1`, 'Widget', 'widgets'), container: 'crd' }),
    ];
    this.namespace = namespace;
    this.teamNamespace = team;
    this.items = [
      ...['a', 'b', 'c', 'd', 'e', 'f'].map((name) => configMap(name)),
      configMap('exact', { exact: true }),
      { id: 'team', resource: NAMESPACES, name: team, fixed: {} },
      ...['x', 'y'].map((name) => configMap(name, { namespace: team, container: 'team' })),
      ...(withCrd ? custom : []),
    ];
  }

  get(id: string): Item {
    return this.items.find((item) => item.id === id)!;
  }
}
