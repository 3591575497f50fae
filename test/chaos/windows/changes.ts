import { POLICY_ROLLOUTS } from '../../../src/api/resources.js';
import type { Inputs } from '../inputs.js';
import { makeKeyOverdue } from '../key-changes.js';
import type { Random } from '../random.js';
import { deleteReplica, DRIFTS, editReplica } from '../replica-changes.js';
import { NO_SITE, type Calendar } from './calendar.js';
import { objectsTo, type ModelWindow } from './model.js';
import { FREE, GOVERNED, pageOf } from './policies.js';

export const SITES = ['shop', 'depot'];
const WINDOW_NAMES = ['w0', 'w1', 'w2'];

export interface Change {
  readonly name: string;
  readonly weight: number;
  readonly apply: (calendar: Calendar, random: Random) => Promise<string | undefined> | undefined;
}

/** No two steps have the same number, so each content shows the step that made it. */
const nextNumber = ({ ledger }: Inputs): number => ledger.timeline.now + 1;

export function editPolicy(inputs: Inputs, root: string): Promise<string> {
  return inputs.policy(root, { ...inputs.model.policies.get(root)!, revision: nextNumber(inputs) });
}

export function editSource(inputs: Inputs, source: 'secret' | 'configMap'): Promise<string> {
  return inputs.source(source, `value-${nextNumber(inputs)}`);
}

export function tamper(inputs: Inputs, random: Random, root: string): Promise<string | undefined> {
  const replica = `${random.pick(inputs.model.clusters)}/${root}`;
  return random.chance(0.5) ? deleteReplica(inputs, replica) : editReplica(inputs, replica, DRIFTS[1]!);
}

function anyWindow(random: Random): ModelWindow {
  return {
    sites: random.pick([SITES, SITES, ...SITES.map((site) => [site])]),
    action: random.pick(['Allow', 'Deny'] as const),
    period: random.chance(0.1) ? 'invalid' : random.pick(['now', 'later'] as const),
    enforcement: random.pick(['Always', 'InWindow'] as const),
    newClusters: random.pick(['Pass', 'Hold'] as const),
    urgent: random.some([GOVERNED, ...FREE], 0.15),
  };
}

/** Shuts every site to every policy. */
export function freeze(calendar: Calendar, random: Random): Promise<string> {
  const window = { ...anyWindow(random), sites: SITES, action: 'Deny', period: 'now', urgent: [] } as const;
  return calendar.setWindow(random.pick(WINDOW_NAMES), window);
}

/** Lets one policy through to one cluster, in any of the ways that an administrator has. */
export async function open(
  calendar: Calendar,
  random: Random,
  cluster: string,
  root: string,
): Promise<string[]> {
  const done: string[] = [];
  for (const [name, window] of calendar.windows) {
    if (calendar.access(cluster, root).isOpen) break;
    if (!window.sites.includes(calendar.siteOf(cluster)) || !objectsTo(window, root)) continue;
    const period = window.action === 'Allow' ? 'now' : 'later';
    const way = random.pick([
      () => calendar.setWindow(name, undefined),
      () => calendar.setWindow(name, { ...window, period }),
      () => calendar.setWindow(name, { ...window, urgent: [...window.urgent, root] }),
      () => calendar.setSite(cluster, NO_SITE),
    ]);
    done.push(await way());
  }
  return done;
}

/** None of them touches the governed policy or its source. */
export const CHANGES: readonly Change[] = [
  {
    name: 'write a window',
    weight: 4,
    apply: (calendar, random) => calendar.setWindow(random.pick(WINDOW_NAMES), anyWindow(random)),
  },
  {
    name: 'open or shut a window',
    weight: 3,
    apply(calendar, random) {
      if (calendar.windows.size === 0) return undefined;
      const [name, window] = random.pick([...calendar.windows]);
      return calendar.setWindow(name, { ...window, period: window.period === 'now' ? 'later' : 'now' });
    },
  },
  {
    name: 'delete a window',
    weight: 1,
    apply: (calendar, random) =>
      calendar.windows.size > 0
        ? calendar.setWindow(random.pick([...calendar.windows.keys()]), undefined)
        : undefined,
  },
  {
    name: 'label a cluster',
    weight: 4,
    apply: (calendar, random) =>
      calendar.setSite(
        random.pick(calendar.inputs.model.clusters),
        random.pick([...SITES, ...SITES, NO_SITE]),
      ),
  },
  { name: 'edit a policy', weight: 4, apply: ({ inputs }, random) => editPolicy(inputs, random.pick(FREE)) },
  { name: 'edit a source', weight: 2, apply: ({ inputs }) => editSource(inputs, 'configMap') },
  {
    name: 'place a policy',
    weight: 4,
    apply: ({ inputs }, random) =>
      inputs.page(pageOf(random.pick(FREE)), random.some(inputs.model.clusters, 0.65)),
  },
  {
    name: 'rotate a key',
    weight: 3,
    apply: ({ inputs }, random) => makeKeyOverdue(inputs, random.pick(inputs.model.clusters)),
  },
  {
    name: 'edit the rollout',
    weight: 1,
    async apply({ inputs }, random) {
      // Any edit of the spec ends the permits and the orders to restore that were issued under it.
      const progressDeadline = `${1 + random.below(1000)}h`;
      await inputs.scene.patch(POLICY_ROLLOUTS, GOVERNED, { spec: { progressDeadline } });
      return progressDeadline;
    },
  },
  { name: 'tamper', weight: 2, apply: ({ inputs }, random) => tamper(inputs, random, random.pick(FREE)) },
];
