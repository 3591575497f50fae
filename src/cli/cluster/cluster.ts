import { conditionsOf } from '../../api/conditions.js';
import { UserError } from '../../api/errors.js';
import { stringAt } from '../../api/json.js';
import type { SyncTarget } from '../../api/sync-target.js';
import { formatTime } from '../../api/time.js';
import type { KubeClient } from '../../kube/client.js';
import { duplicateConditionOf, warningOf } from '../../standalone/sync-target/duplicates.js';
import { joinCluster } from '../../standalone/membership/join.js';
import {
  cordonCluster,
  drainCluster,
  listClusters,
  removeCluster,
  uncordonCluster,
} from '../../standalone/membership/targets.js';
import { withHub } from '../hub-flags.js';
import { plainLines, plainText, print, table } from '../terminal.js';
import type { HubFlags, JoinFlags } from './flags.js';

const HEADINGS: readonly string[] = ['NAME', 'MODE', 'STATE', 'SCHEDULING', 'VERSION', 'HEARTBEAT', 'LABELS'];

/** Resolves to what to print. */
export type HubCommand = (hub: KubeClient, signal: AbortSignal) => Promise<string>;

export async function runOnHub(flags: HubFlags, signal: AbortSignal, command: HubCommand): Promise<void> {
  try {
    await print(`${await withHub(flags, ({ client }) => command(client, signal))}\n`);
  } catch (error) {
    if (signal.aborted) throw new UserError('Interrupted. It is safe to run the command again.');
    // The message may quote a member's answer.
    throw error instanceof UserError ? new UserError(plainLines(error.message), { cause: error }) : error;
  }
}

function warn(text: string): void {
  process.stderr.write(`warning: ${plainText(text)}\n`);
}

export function join(name: string, flags: JoinFlags): HubCommand {
  const {
    operatorNamespace: namespace,
    label: labels,
    agent,
    server,
    heartbeatSeconds,
    allowDuplicate,
  } = flags;
  // An empty path would fall back to the usual kubeconfig, which is likely the hub's.
  if (!flags.memberKubeconfig) throw new UserError('Give a file with --member-kubeconfig.');
  return async (hub, signal) => {
    const { mode, notes } = await withHub(
      { kubeconfig: flags.memberKubeconfig, context: flags.memberContext },
      ({ client: member }) =>
        joinCluster({
          name,
          hub,
          member,
          namespace,
          labels,
          agent,
          server,
          heartbeatSeconds,
          allowDuplicate,
          signal,
        }),
    );
    notes.forEach(warn);
    return mode === 'Agent'
      ? `Joined ${name}. Start its agent with "kubectl apply -k config/agent" on the member.`
      : `Joined ${name}. See its state with "policy-propagator cluster list".`;
  };
}

function schedulingOf({ evictAfter, unschedulable }: SyncTarget, now: number): string {
  if (evictAfter === undefined) return unschedulable ? 'Cordoned' : 'Open';
  return evictAfter <= now ? 'Drained' : `Drains at ${formatTime(evictAfter)}`;
}

function rowOf(target: SyncTarget): string[] {
  const { name, mode, status, cells } = target;
  const labels = Object.entries(cells).map(([key, value]) => `${key}=${value}`);
  return [
    name,
    mode,
    conditionsOf({ status }).find(({ type }) => type === 'Ready')?.reason ?? 'Unknown',
    schedulingOf(target, Date.now()),
    stringAt(status, 'version') ?? '-',
    stringAt(status, 'lastHeartbeatTime') ?? '-',
    labels.join(',') || '-',
  ].map(plainText);
}

export async function list(hub: KubeClient, signal: AbortSignal): Promise<string> {
  const targets = await listClusters(hub, { signal });
  if (targets.length === 0) return 'No cluster has joined. See "policy-propagator cluster join --help".';
  for (const target of targets) {
    const warning = warningOf(duplicateConditionOf(target));
    if (warning) warn(`${target.name}: ${warning.message}`);
  }
  return table([HEADINGS, ...targets.map(rowOf)]);
}

export function cordon(name: string): HubCommand {
  return async (hub, signal) => {
    await cordonCluster(hub, name, { signal });
    return `Cordoned ${name}. It keeps its Placements, and gets no new one.`;
  };
}

export function uncordon(name: string): HubCommand {
  return async (hub, signal) => {
    await uncordonCluster(hub, name, { signal });
    return `Uncordoned ${name}.`;
  };
}

export function drain(name: string, afterMs: number): HubCommand {
  return async (hub, signal) => {
    const at = Date.now() + afterMs;
    await drainCluster(hub, name, at, { signal });
    return `Cordoned ${name}. Its policies are withdrawn from ${formatTime(at)}.`;
  };
}

export function remove(name: string, namespace: string): HubCommand {
  return async (hub, signal) => {
    await removeCluster(hub, name, { namespace, signal });
    return `Removed ${name} from the hub. Nothing on the member was changed, and the hub's ServiceAccount is still there.`;
  };
}
