import type { Random } from '../random.js';
import { bindingOf, LOOKED_UP, SET_BINDING, type Fleet } from './fleet.js';
import {
  LOOKUPS,
  MEMBERS,
  PRUNE_BEHAVIORS,
  type Entry,
  type MemberName,
  type Policy,
  type Template,
} from './model.js';

/** More would make the operator back off from the object, which the model does not know of. */
const MAX_DISTURBANCES = 2;

export interface ChangeContext {
  readonly fleet: Fleet;
  readonly random: Random;
  /** The time between the two halves of a change. It is well under the prune delay. */
  readonly gap: () => Promise<void>;
}

interface Change {
  readonly name: string;
  readonly weight: number;
  /** Resolves to false if there was nothing to act on. The seed always leaves at least one policy. */
  readonly apply: (context: ChangeContext) => Promise<unknown>;
}

function newEntry({ fleet }: ChangeContext, item: string): Entry {
  return { item, key: fleet.catalog.get(item).exact ? 'only' : fleet.newName('k'), value: 'v' };
}

function newTemplate({ fleet, random }: ChangeContext, entries: readonly Entry[]): Template {
  const prune = random.pick([...PRUNE_BEHAVIORS, 'DeleteIfCreated', 'DeleteAll'] as const);
  return {
    name: fleet.newName('t'),
    prune,
    lookup: random.chance(0.3) ? random.pick(LOOKUPS) : undefined,
    entries,
  };
}

function newPolicy({ fleet, random }: ChangeContext, templates: readonly Template[]): Policy {
  return {
    name: fleet.newName('p'),
    action: random.chance(0.85) ? 'enforce' : 'inform',
    placement: random.chance(0.8) ? 'all' : random.pick(MEMBERS),
    templates,
  };
}

function randomTemplate(context: ChangeContext): Template {
  const { fleet, random } = context;
  const items = new Set(
    Array.from({ length: 1 + random.below(2) }, () => random.pick(fleet.catalog.items).id),
  );
  return newTemplate(
    context,
    [...items].map((item) => newEntry(context, item)),
  );
}

function pick({ fleet, random }: ChangeContext): { policy: Policy; template: Template } {
  const policy = random.pick([...fleet.model.policies.values()]);
  return { policy, template: random.pick(policy.templates) };
}

/** Replaces a template in the policy as it now stands. One without entries goes, and so does an empty policy. */
function replace({ fleet }: ChangeContext, policyName: string, name: string, by: Template): Promise<void> {
  const policy = fleet.model.policies.get(policyName)!;
  const templates = policy.templates
    .map((template) => (template.name === name ? by : template))
    .filter(({ entries }) => entries.length > 0);
  return templates.length > 0 ? fleet.apply({ ...policy, templates }) : fleet.delete(policy);
}

async function inEitherOrder(
  { random, gap }: ChangeContext,
  ...halves: (() => Promise<void>)[]
): Promise<void> {
  const [first, second] = random.chance(0.5) ? halves : halves.toReversed();
  await first!();
  await gap();
  await second!();
}

const without = (template: Template, entry: Entry): Template => ({
  ...template,
  entries: template.entries.filter(({ item }) => item !== entry.item),
});

async function renamePolicy(context: ChangeContext, keepsNames: boolean): Promise<void> {
  const { fleet } = context;
  const { policy } = pick(context);
  const templates = policy.templates.map((template) =>
    keepsNames ? template : { ...template, name: fleet.newName('t') },
  );
  const renamed = { ...policy, name: fleet.newName('p'), templates };
  await inEitherOrder(
    context,
    () => fleet.apply(renamed),
    () => fleet.delete(policy),
  );
}

/** Drifts or deletes an object that a template on the member names. */
export async function disturb(
  { fleet, random }: ChangeContext,
  member: MemberName,
  how: 'drift' | 'delete',
): Promise<boolean> {
  const candidates = fleet.catalog.items.filter(
    ({ id, fixed }) =>
      !fixed &&
      fleet.model.isNamed(member, id) &&
      (fleet.disturbances.get(`${member}/${id}`) ?? 0) < MAX_DISTURBANCES,
  );
  if (candidates.length > 0) await fleet.disturb(member, random.pick(candidates).id, how);
  return candidates.length > 0;
}

/** Some objects are there before any policy. Each Namespace or CRD comes from another policy than its contents. */
export async function populate(context: ChangeContext): Promise<void> {
  const { fleet, random } = context;
  for (const member of MEMBERS)
    for (const id of random.some(['a', 'b', 'c'])) await fleet.makeByHand(member, id);
  const applyFor = (items: readonly string[], more: Partial<Policy> = {}) =>
    fleet.apply({
      ...newPolicy(context, [
        newTemplate(
          context,
          items.map((item) => newEntry(context, item)),
        ),
      ]),
      ...more,
    });
  for (const { id } of fleet.catalog.items.filter(({ fixed }) => fixed)) {
    if (id === 'team' && random.chance(0.4)) continue;
    await applyFor([id], { action: 'enforce', placement: 'all' });
    await applyFor(fleet.catalog.items.filter(({ container }) => container === id).map((item) => item.id));
  }
  while (fleet.model.policies.size < 4)
    await fleet.apply(
      newPolicy(
        context,
        Array.from({ length: 1 + random.below(2) }, () => randomTemplate(context)),
      ),
    );
}

export const CHANGES: readonly Change[] = [
  {
    name: 'create a policy',
    weight: 2,
    apply: (context) => context.fleet.apply(newPolicy(context, [randomTemplate(context)])),
  },
  {
    name: 'delete a policy',
    weight: 3,
    apply: async (context) =>
      context.fleet.model.policies.size > 1 && context.fleet.delete(pick(context).policy),
  },
  {
    name: 'change a value',
    weight: 1,
    apply: (context) => {
      const { policy, template } = pick(context);
      const value = context.fleet.newName('v');
      const entries = template.entries.map((entry) => (entry.key === 'only' ? entry : { ...entry, value }));
      return replace(context, policy.name, template.name, { ...template, entries });
    },
  },
  {
    name: 'change pruneObjectBehavior',
    weight: 1,
    apply: (context) => {
      const { policy, template } = pick(context);
      const prune = context.random.pick(PRUNE_BEHAVIORS.filter((other) => other !== template.prune));
      return replace(context, policy.name, template.name, { ...template, prune });
    },
  },
  {
    name: 'change remediationAction',
    weight: 1,
    apply: (context) => {
      const { policy } = pick(context);
      return context.fleet.apply({ ...policy, action: policy.action === 'enforce' ? 'inform' : 'enforce' });
    },
  },
  {
    name: 'add an entry',
    weight: 2,
    apply: (context) => {
      const { policy, template } = pick(context);
      const entry = newEntry(context, context.random.pick(context.fleet.catalog.items).id);
      return replace(context, policy.name, template.name, {
        ...template,
        entries: [...without(template, entry).entries, entry],
      });
    },
  },
  {
    name: 'drop an entry',
    weight: 2,
    apply: async (context) => {
      const { policy, template } = pick(context);
      const rest = without(template, context.random.pick(template.entries));
      return context.fleet.model.policies.size > 1 && replace(context, policy.name, template.name, rest);
    },
  },
  {
    name: 'add a second owner',
    weight: 2,
    apply: (context) => {
      const { item } = context.random.pick(pick(context).template.entries);
      return context.fleet.apply(newPolicy(context, [newTemplate(context, [newEntry(context, item)])]));
    },
  },
  { name: 'rename a policy', weight: 2, apply: (context) => renamePolicy(context, true) },
  { name: 'rename a policy and its templates', weight: 2, apply: (context) => renamePolicy(context, false) },
  {
    name: 'rename a template at once',
    weight: 1,
    apply: (context) => {
      const { policy, template } = pick(context);
      return replace(context, policy.name, template.name, { ...template, name: context.fleet.newName('t') });
    },
  },
  {
    name: 'rename a template in two steps',
    weight: 1,
    apply: (context) => {
      const { fleet } = context;
      const { policy, template } = pick(context);
      const renamed = { ...template, name: fleet.newName('t') };
      const present = () => fleet.model.policies.get(policy.name)?.templates ?? [];
      return inEitherOrder(
        context,
        () => fleet.apply({ ...policy, templates: [...present(), renamed] }),
        () => replace(context, policy.name, template.name, { ...template, entries: [] }),
      );
    },
  },
  {
    name: 'move an object',
    weight: 4,
    apply: async (context) => {
      const [from, to] = [pick(context), pick(context)];
      const entry = context.random.pick(from.template.entries);
      const add =
        from.template === to.template
          ? () => context.fleet.apply(newPolicy(context, [newTemplate(context, [entry])]))
          : () =>
              replace(context, to.policy.name, to.template.name, {
                ...to.template,
                entries: [...without(to.template, entry).entries, entry],
              });
      await inEitherOrder(context, add, () =>
        replace(context, from.policy.name, from.template.name, without(from.template, entry)),
      );
    },
  },
  {
    name: 'take a binding away briefly',
    weight: 1,
    apply: (context) => context.fleet.without('hub', bindingOf(pick(context).policy), context.gap),
  },
  {
    name: 'take the set binding away briefly',
    weight: 1,
    apply: ({ fleet, gap }) => fleet.without('hub', SET_BINDING, gap),
  },
  {
    name: 'take a lookup away briefly',
    weight: 2,
    apply: async ({ fleet, random, gap }) => {
      const servers = MEMBERS.flatMap((member) =>
        fleet.model
          .templatesOn(member)
          .flatMap(({ lookup }) => (!lookup ? [] : lookup.startsWith('hub') ? ('hub' as const) : member)),
      );
      if (servers.length === 0) return false;
      const server = random.pick(servers);
      if (server === 'hub') fleet.ledger.noteHubLookupAbsence();
      return fleet.without(server, LOOKED_UP, gap);
    },
  },
  {
    name: 'drift an object',
    weight: 2,
    apply: (context) => disturb(context, context.random.pick(MEMBERS), 'drift'),
  },
  {
    name: 'delete an object',
    weight: 1,
    apply: (context) => disturb(context, context.random.pick(MEMBERS), 'delete'),
  },
];
