import type { Catalog } from './catalog.js';

export const MEMBERS = ['east', 'west'] as const;
export type MemberName = (typeof MEMBERS)[number];

/** Each entry has a key of its own in the object's data, so that two owners never undo each other. */
export interface Entry {
  readonly item: string;
  readonly key: string;
  readonly value: string;
}

export const PRUNE_BEHAVIORS = ['None', 'DeleteIfCreated', 'DeleteAll'] as const;
/** While the ConfigMap that is looked up is absent, a template has no entries or, if it is required, an error. */
export const LOOKUPS = ['hub', 'member', 'hub-required', 'member-required'] as const;

export interface Template {
  readonly name: string;
  readonly prune: (typeof PRUNE_BEHAVIORS)[number];
  readonly lookup?: (typeof LOOKUPS)[number];
  readonly entries: readonly Entry[];
}

export interface Policy {
  readonly name: string;
  readonly action: 'enforce' | 'inform';
  readonly placement: 'all' | MemberName;
  readonly templates: readonly Template[];
}

/** What the seed has asked of the hub. It uses none of the operator's code. */
export class Model {
  policies = new Map<string, Policy>();

  constructor(readonly catalog: Catalog) {}

  policiesOn(member: MemberName): Policy[] {
    return [...this.policies.values()].filter(({ placement }) => placement === 'all' || placement === member);
  }

  templatesOn(member: MemberName): (Template & Pick<Policy, 'action'>)[] {
    return this.policiesOn(member).flatMap(({ action, templates }) =>
      templates.map((template) => ({ ...template, action })),
    );
  }

  isNamed(member: MemberName, id: string): boolean {
    return this.templatesOn(member).some(({ entries }) => entries.some(({ item }) => item === id));
  }

  /** A Namespace or CRD is also wanted for what is wanted in it or of it. */
  isWanted(member: MemberName, id: string): boolean {
    return this.catalog.items.some(
      (item) => (item.id === id || item.container === id) && this.isNamed(member, item.id),
    );
  }
}
