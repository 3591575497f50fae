import { setTimeout as delay } from 'node:timers/promises';
import { approveRemovals, approveWave } from './approvals.js';
import type { Inputs } from './inputs.js';
import { deleteKey, makeKeyOverdue } from './key-changes.js';
import {
  BINDING_NAMES,
  isSet,
  OVERRIDE_NAMES,
  PAGE_NAMES,
  PLACEMENT_NAMES,
  placementOf,
  POLICY_NAMES,
  SET_NAMES,
  type ModelBinding,
  type ModelOverride,
  type ModelPolicy,
  type ModelSet,
} from './model.js';
import type { Random } from './random.js';
import { deleteReplica, DRIFTS, editReplica, report } from './replica-changes.js';
import { createRollout } from './rollouts.js';

export interface Change {
  readonly name: string;
  readonly weight: number;
  /** Says what it did, or gives `undefined` if there was nothing to act on. */
  readonly apply: (inputs: Inputs, random: Random) => Promise<string | undefined> | undefined;
}

/** Part of the input: the operator may miss a short absence, and has time to act on a long one. */
const ABSENCES_MS = [0, 40, 200];
const SOURCES = ['configMap', 'secret'] as const;

export const anyPolicy = (random: Random): ModelPolicy => ({
  reads: random.pick(['nothing', 'configMap', 'secret', 'secret'] as const),
  dialect: random.pick(['go', 'handlebars'] as const),
  revision: random.below(1e9),
  random: random.pick([undefined, undefined, 'clear', 'protected'] as const),
  action: random.chance(0.2) ? 'enforce' : 'inform',
  disabled: false,
});

const anyBinding = (random: Random): ModelBinding => ({
  placement: random.pick(PLACEMENT_NAMES),
  subjects: [...new Set([random.pick(POLICY_NAMES), ...random.some([...POLICY_NAMES, ...SET_NAMES], 0.35)])],
  enforces: random.chance(0.3),
  restricted: random.chance(0.2),
});

const anySet = (random: Random, clusters: readonly string[]): ModelSet => ({
  members: random.some(POLICY_NAMES, 0.6),
  exclusions: Object.fromEntries(
    random.some(POLICY_NAMES, 0.4).map((name) => [name, [random.pick(clusters)]]),
  ),
});

export const anyValue = (random: Random): string => `value-${random.below(1e9)}`;

/** Changes only the revision, and creates the policy if it is missing. */
export const editPolicy = (inputs: Inputs, random: Random, name: string): Promise<string> =>
  inputs.policy(name, {
    ...(inputs.model.policies.get(name) ?? anyPolicy(random)),
    revision: random.below(1e9),
  });

/** Fills an empty namespace, so that the first changes have something to act on. */
export async function populate(inputs: Inputs, random: Random): Promise<string[]> {
  const { clusters } = inputs.model;
  const done: string[] = [];
  for (const source of SOURCES) done.push(await inputs.source(source, anyValue(random)));
  for (const name of PLACEMENT_NAMES) done.push(await inputs.placement(name, true));
  for (const name of ['x0-0', 'x0-1', 'x1-0']) done.push(await inputs.page(name, random.some(clusters, 0.6)));
  for (const name of SET_NAMES) done.push(await inputs.set(name, anySet(random, clusters)));
  for (const name of BINDING_NAMES.slice(1)) done.push(await inputs.binding(name, anyBinding(random)));
  for (const name of POLICY_NAMES) done.push(await inputs.policy(name, anyPolicy(random)));
  return done;
}

/** Acts on one entry of a table of the model, if it has any. */
function onOne<K, T>(
  table: ReadonlyMap<K, T>,
  random: Random,
  act: (name: K, value: T) => Promise<string | undefined>,
): Promise<string | undefined> | undefined {
  return table.size > 0 ? act(...random.pick([...table])) : undefined;
}

/** Acts on one wanted replica. */
function onReplica(
  inputs: Inputs,
  random: Random,
  act: (replica: string) => Promise<string | undefined>,
): Promise<string | undefined> | undefined {
  const wanted = inputs.model.wanted();
  return wanted.length > 0 ? act(random.pick(wanted)) : undefined;
}

/** Prefers a policy that a rollout names, or whose set has one. */
function anyGoverned({ model }: Inputs, random: Random): string {
  const governed = [...model.rollouts.keys()].flatMap((name) =>
    isSet(name) ? (model.sets.get(name)?.members ?? []) : [name],
  );
  return random.pick(governed.length > 0 ? governed : POLICY_NAMES);
}

function anyOverride(inputs: Inputs, random: Random): ModelOverride {
  const { clusters } = inputs.model;
  return {
    policy: random.chance(0.6) ? anyGoverned(inputs, random) : random.pick(POLICY_NAMES),
    clusters: [...new Set([random.pick(clusters), ...random.some(clusters, 0.3)])],
    patch: random.chance(0.6) ? anyValue(random) : undefined,
  };
}

/** A cluster leaves all of a placement's pages, and returns. A policy may be edited meanwhile. */
async function flap(inputs: Inputs, random: Random, placement: string): Promise<string> {
  const cluster = random.pick(inputs.model.clusters);
  const pages = [...inputs.model.pages].filter(([page]) => placementOf(page) === placement);
  const done: string[] = [];
  for (const [page, on] of pages)
    done.push(
      await inputs.page(
        page,
        on.filter((one) => one !== cluster),
      ),
    );
  if (random.chance(0.6)) done.push(await editPolicy(inputs, random, anyGoverned(inputs, random)));
  await delay(random.pick(ABSENCES_MS));
  for (const [page, on] of pages) done.push(await inputs.page(page, on));
  return done.join(', ');
}

/** Few rollouts hold removals at any moment, so this looks for one. */
async function approveFirstRemovals(inputs: Inputs): Promise<string | undefined> {
  for (const name of inputs.model.rollouts.keys()) {
    const done = await approveRemovals(inputs, name);
    if (done) return done;
  }
  return undefined;
}

const change = (name: string, weight: number, apply: Change['apply']): Change => ({ name, weight, apply });

export const CHANGES: readonly Change[] = [
  change('write a policy', 5, (inputs, random) =>
    inputs.policy(random.pick(POLICY_NAMES), anyPolicy(random)),
  ),
  change('disable or enable a policy', 2, (inputs, random) =>
    onOne(inputs.model.policies, random, (name, old) =>
      inputs.policy(name, { ...old, disabled: !old.disabled }),
    ),
  ),
  change('delete a policy', 1, (inputs, random) =>
    onOne(inputs.model.policies, random, (name) => inputs.policy(name, undefined)),
  ),
  change('write a binding', 3, (inputs, random) =>
    inputs.binding(random.pick(BINDING_NAMES), anyBinding(random)),
  ),
  change('delete a binding', 1, (inputs, random) =>
    onOne(inputs.model.bindings, random, (name) => inputs.binding(name, undefined)),
  ),
  // Every replica stays wanted, but caches that lag each other see some as unwanted.
  change('hand a binding over to the other placement', 2, (inputs, random) =>
    onOne(inputs.model.bindings, random, async (name, old) => {
      const { pages } = inputs.model;
      const placement = PLACEMENT_NAMES.find((other) => other !== old.placement)!;
      const clusters = [...pages].flatMap(([page, on]) => (placementOf(page) === old.placement ? on : []));
      const page = `${placement}-0`;
      const widened = await inputs.page(page, [...new Set([...(pages.get(page) ?? []), ...clusters])]);
      return `${widened}, ${await inputs.binding(name, { ...old, placement })}`;
    }),
  ),
  change('hand a binding over to a set', 2, (inputs, random) =>
    onOne(inputs.model.bindings, random, async (name, old) => {
      const set = random.pick(SET_NAMES);
      const members = old.subjects.flatMap((subject) => inputs.model.sets.get(subject)?.members ?? [subject]);
      const filled = await inputs.set(set, {
        members: [...new Set(members)].filter((name) => !isSet(name)).sort(),
        requires: inputs.model.sets.get(set)?.requires,
        exclusions: {},
      });
      return `${filled}, ${await inputs.binding(name, { ...old, subjects: [set] })}`;
    }),
  ),
  change('write a decision page', 4, (inputs, random) =>
    inputs.page(random.pick(PAGE_NAMES), random.some(inputs.model.clusters)),
  ),
  change('delete a decision page', 1, (inputs, random) =>
    onOne(inputs.model.pages, random, (name) => inputs.page(name, undefined)),
  ),
  change('flap a decision', 3, (inputs, random) =>
    onOne(inputs.model.pages, random, (page) => flap(inputs, random, placementOf(page))),
  ),
  change('delete or create a placement', 1, (inputs, random) => {
    const missing = PLACEMENT_NAMES.find((name) => !inputs.model.placements.has(name));
    return inputs.placement(missing ?? random.pick(PLACEMENT_NAMES), missing !== undefined);
  }),
  change('write a set', 3, (inputs, random) =>
    inputs.set(random.pick(SET_NAMES), anySet(random, inputs.model.clusters)),
  ),
  change('delete a set', 1, (inputs, random) =>
    onOne(inputs.model.sets, random, (name) => inputs.set(name, undefined)),
  ),
  change('write an override', 5, (inputs, random) =>
    inputs.override(random.pick(OVERRIDE_NAMES), anyOverride(inputs, random)),
  ),
  change('delete an override', 2, (inputs, random) =>
    onOne(inputs.model.overrides, random, (name) => inputs.override(name, undefined)),
  ),
  change('require a rollout of a policy, or stop', 2, (inputs, random) =>
    onOne(inputs.model.policies, random, (name, old) =>
      inputs.policy(name, { ...old, requires: old.requires ? undefined : true }),
    ),
  ),
  change('require a rollout of a set, or stop', 1, (inputs, random) =>
    onOne(inputs.model.sets, random, (name, old) =>
      inputs.set(name, { ...old, requires: old.requires ? undefined : true }),
    ),
  ),
  change('require a rollout of the namespace, or stop', 1, (inputs) =>
    inputs.requireInNamespace(!inputs.model.namespaceRequires),
  ),
  change('write the ConfigMap', 2, (inputs, random) => inputs.source('configMap', anyValue(random))),
  change('write the Secret', 3, (inputs, random) => inputs.source('secret', anyValue(random))),
  change('delete a source', 1, (inputs, random) =>
    onOne(inputs.model.sources, random, (source) => inputs.source(source, undefined)),
  ),
  change('make a key overdue', 3, (inputs, random) =>
    makeKeyOverdue(inputs, random.pick(inputs.model.clusters)),
  ),
  change('delete a key', 1, (inputs, random) => deleteKey(inputs, random.pick(inputs.model.clusters))),
  change('edit a replica by hand', 3, (inputs, random) =>
    onReplica(inputs, random, (replica) => editReplica(inputs, replica, random.pick(DRIFTS))),
  ),
  change('delete a replica by hand', 2, (inputs, random) =>
    onReplica(inputs, random, (replica) => deleteReplica(inputs, replica)),
  ),
  change('create a rollout', 3, createRollout),
  change('pause or resume a rollout', 2, (inputs, random) =>
    onOne(inputs.model.rollouts, random, (name, old) =>
      inputs.rollout(name, { ...old, paused: !old.paused }),
    ),
  ),
  change('approve a wave', 3, (inputs, random) =>
    onOne(inputs.model.rollouts, random, (name) => approveWave(inputs, name)),
  ),
  change('approve removals', 3, approveFirstRemovals),
  change('recreate a rollout', 2, (inputs, random) =>
    onOne(inputs.model.rollouts, random, (name) => inputs.recreateRollout(name)),
  ),
  change('delete a rollout', 1, (inputs, random) =>
    onOne(inputs.model.rollouts, random, (name) => inputs.rollout(name, undefined)),
  ),
  change('edit a policy under a rollout', 6, (inputs, random) =>
    editPolicy(inputs, random, anyGoverned(inputs, random)),
  ),
  change('report compliance', 14, (inputs, random) =>
    onReplica(inputs, random, (replica) =>
      report(inputs, replica, random.pick(['Compliant', 'NonCompliant', 'Pending'])),
    ),
  ),
];
