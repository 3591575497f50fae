import { isJsonArray, objectAt, valueAt, type Json, type JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { POLICIES, SECRETS } from '../../src/api/resources.js';
import { formatTime } from '../../src/api/time.js';
import { ANNOTATIONS, KEY_SECRET_NAME, LABELS } from '../../src/api/well-known.js';
import { definition, templates } from '../support/objects.js';
import type { Inputs } from './inputs.js';
import {
  BINDING_NAMES,
  PAGE_NAMES,
  PLACEMENT_NAMES,
  placementOf,
  POLICY_NAMES,
  SET_NAMES,
  type ModelBinding,
  type ModelPolicy,
  type ModelSet,
} from './model.js';
import type { Random } from './random.js';
import { createRollout } from './rollouts.js';

export interface Change {
  readonly name: string;
  readonly weight: number;
  /** Says what it did, or gives `undefined` if there was nothing to act on. */
  readonly apply: (inputs: Inputs, random: Random) => Promise<string | undefined> | undefined;
}

export const OVERDUE = '2020-01-01T00:00:00Z';
/** An agent keeps no more reports than this. Those that roll off unseen cannot be recorded. */
const KEPT_REPORTS = 10;
const SOURCES = ['configMap', 'secret'] as const;

const anyPolicy = (random: Random): ModelPolicy => ({
  reads: random.pick(['nothing', 'configMap', 'secret', 'secret'] as const),
  dialect: random.pick(['go', 'handlebars'] as const),
  revision: random.below(1000),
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

const anyValue = (random: Random): string => `value-${random.below(1e6)}`;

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

/** Acts on one wanted replica, if the operator has made it by now. */
async function onReplica(
  inputs: Inputs,
  random: Random,
  act: (current: JsonObject, replica: string) => Promise<string | undefined>,
): Promise<string | undefined> {
  const wanted = inputs.model.wanted();
  if (wanted.length === 0) return undefined;
  const replica = random.pick(wanted);
  const [cluster = '', root = ''] = replica.split('/');
  return inputs.modify(POLICIES, inputs.scene.replicaName(root), cluster, (current) => act(current, replica));
}

function onKey(
  inputs: Inputs,
  random: Random,
  act: (cluster: string) => Promise<unknown>,
): Promise<string | undefined> {
  const cluster = random.pick(inputs.model.clusters);
  return inputs.modify(SECRETS, KEY_SECRET_NAME, cluster, () => act(cluster).then(() => cluster));
}

function report(inputs: Inputs, random: Random): Promise<string | undefined> {
  const compliance = random.pick(['Compliant', 'NonCompliant', 'Pending']);
  return onReplica(inputs, random, async (current, replica) => {
    const { namespace, name, uid, resourceVersion } = versionOf(current);
    const details = valueAt(current, 'status', 'details');
    const earlier = isJsonArray(details) ? valueAt(details[0], 'history') : undefined;
    const history: readonly Json[] = isJsonArray(earlier) ? earlier : [];
    if (history.length >= KEPT_REPORTS) return undefined;

    const [message, now] = [`r${inputs.ledger.reports.length}`, Date.now()];
    const entry = {
      eventName: `${name}.${(BigInt(now) * 1_000_000n).toString(16)}`,
      lastTimestamp: formatTime(now),
      message: `${compliance}; ${message}`,
    };
    const detail = {
      templateMeta: { name: 'settings' },
      compliant: compliance,
      history: [entry, ...history],
    };
    await inputs.client.patch(
      POLICIES,
      { namespace, name, subresource: 'status' },
      { metadata: { resourceVersion }, status: { compliant: compliance, details: [detail] } },
    );
    inputs.ledger.reports.push({ replica, uid, compliance, message });
    return `${replica} ${entry.message}`;
  });
}

const DRIFTS: readonly JsonObject[] = [
  { spec: { remediationAction: 'Enforce' } },
  { spec: templates(definition({ value: 'drifted' })) },
  { metadata: { labels: { added: 'by-hand' } } },
  { metadata: { labels: { [LABELS.clusterName]: null } } },
];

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
        members: POLICY_NAMES.filter((policy) => members.includes(policy)),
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
  change('write the ConfigMap', 2, (inputs, random) => inputs.source('configMap', anyValue(random))),
  change('write the Secret', 3, (inputs, random) => inputs.source('secret', anyValue(random))),
  change('delete a source', 1, (inputs, random) =>
    onOne(inputs.model.sources, random, (source) => inputs.source(source, undefined)),
  ),
  change('make a key overdue', 3, (inputs, random) =>
    onKey(inputs, random, (cluster) => {
      const patch = { metadata: { annotations: { [ANNOTATIONS.lastRotated]: OVERDUE } } };
      return inputs.scene.patch(SECRETS, KEY_SECRET_NAME, patch, cluster);
    }),
  ),
  change('delete a key', 1, (inputs, random) =>
    onKey(inputs, random, (cluster) => inputs.scene.delete(SECRETS, KEY_SECRET_NAME, cluster)),
  ),
  change('edit a replica by hand', 3, (inputs, random) => {
    const drift = random.pick(DRIFTS);
    return onReplica(inputs, random, async (current, replica) => {
      const { namespace, name, resourceVersion } = versionOf(current);
      const metadata = { ...objectAt(drift, 'metadata'), resourceVersion };
      await inputs.client.patch(POLICIES, { namespace, name }, { ...drift, metadata });
      return `${replica} ${JSON.stringify(drift)}`;
    });
  }),
  change('delete a replica by hand', 2, (inputs, random) =>
    onReplica(inputs, random, async (current, replica) => {
      await inputs.client.delete(POLICIES, versionOf(current));
      inputs.ledger.deleteByHand(replica, versionOf(current).uid);
      return replica;
    }),
  ),
  change('create a rollout', 3, createRollout),
  change('pause or resume a rollout', 2, (inputs, random) =>
    onOne(inputs.model.rollouts, random, (name, old) =>
      inputs.rollout(name, { ...old, paused: !old.paused }),
    ),
  ),
  change('approve a wave', 2, (inputs, random) =>
    onOne(inputs.model.rollouts, random, (name) => inputs.approve(name)),
  ),
  change('delete a rollout', 1, (inputs, random) =>
    onOne(inputs.model.rollouts, random, (name) => inputs.rollout(name, undefined)),
  ),
  change('edit a policy under a rollout', 5, (inputs, random) =>
    onOne(inputs.model.rollouts, random, (name) =>
      inputs.policy(name, {
        ...(inputs.model.policies.get(name) ?? anyPolicy(random)),
        revision: random.below(1000),
      }),
    ),
  ),
  change('report compliance', 12, report),
];
