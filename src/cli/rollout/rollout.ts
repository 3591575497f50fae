import { randomUUID } from 'node:crypto';
import { UserError } from '../../api/errors.js';
import { jsonEqual } from '../../api/json.js';
import { metadataOf } from '../../api/object.js';
import { POLICIES, POLICY_ROLLOUTS } from '../../api/resources.js';
import { parseRollout, type Rollout } from '../../api/rollout.js';
import {
  isObserved,
  isUndoRefused,
  lagsBehind,
  type Generations,
  type ObservedRollout,
} from '../../inspect/rollout/observed-rollout.js';
import { reportOf, type RolloutReport } from '../../inspect/rollout/report.js';
import { hasStatus, isConflict, isNotFound, unlessForbidden } from '../../kube/errors.js';
import { withHub, type Hub, type HubFlags } from '../hub-flags.js';
import { printReport } from '../hub-query.js';
import { plainText, print } from '../terminal.js';
import { approval, pausing, retrying, type RolloutAction } from './actions.js';
import type { ApproveFlags, HistoryFlags, RolloutStatusFlags, UndoFlags } from './flags.js';
import { printHistory } from './history.js';
import { signedMetadataOf } from './signing.js';
import { listText, progressText, rolloutText } from './text.js';
import { requireUndone, undoing } from './undo.js';

const MOST_ATTEMPTS = 10;
const UNDO_TIMEOUT_MS = 60_000;

interface Session extends Hub {
  readonly signal: AbortSignal;
}

function onHub(
  flags: HubFlags,
  signal: AbortSignal,
  work: (session: Session) => Promise<void>,
): Promise<void> {
  return withHub(flags, async (hub) => {
    try {
      await work({ ...hub, signal });
    } catch (error) {
      throw signal.aborted ? new UserError('Interrupted.') : error;
    }
  });
}

async function list({ client, namespace, signal }: Session): Promise<Rollout[]> {
  try {
    return (await client.list(POLICY_ROLLOUTS, { namespace, signal })).map(parseRollout);
  } catch (error) {
    if (!isNotFound(error)) throw error;
    throw new UserError(
      'The hub lacks the PolicyRollout CRD. Add it with "kubectl apply -k crds/propagator".',
    );
  }
}

async function read(session: Session, name: string): Promise<Rollout> {
  const { client, namespace, signal } = session;
  const object = await client.get(POLICY_ROLLOUTS, { namespace, name }, { signal });
  if (object) return parseRollout(object);
  // Only a list tells a missing CRD from a missing rollout.
  await unlessForbidden(list(session));
  throw new UserError(
    `The namespace ${plainText(namespace)} has no rollout ${name}. List them with "policy-propagator rollout status".`,
  );
}

/** None where the caller may not list the policies. */
async function readGenerations({ client, namespace, signal }: Session): Promise<Generations> {
  try {
    const policies = await client.list(POLICIES, { namespace, metadataOnly: true, signal });
    return new Map(policies.map(metadataOf).map(({ name, generation }) => [name, generation]));
  } catch (error) {
    if (hasStatus(error, 403, 404)) return new Map();
    throw error;
  }
}

async function watch(
  session: Session,
  name: string,
  generations: Generations,
  flags: RolloutStatusFlags,
): Promise<void> {
  const { follow, hasEnded } = await import('./watch.js');
  const { revision, timeout } = flags;
  let shown = '';
  const onChange = (rollout: ObservedRollout): void => {
    const line = progressText(reportOf(rollout));
    if (line !== shown) process.stderr.write(`${line}\n`);
    shown = line;
  };
  const last = await follow(await read(session, name), {
    ...session,
    generations,
    revision,
    timeout,
    onChange,
  });
  session.signal.throwIfAborted();
  await printReport(reportOf(last), flags, rolloutText);
  if (!hasEnded(last, revision)) throw new UserError(`Timed out waiting for ${name} to complete.`);
  if (last.status.phase !== 'Complete' || isUndoRefused(last)) process.exitCode = 1;
}

export async function showRollouts(
  name: string | undefined,
  flags: RolloutStatusFlags,
  signal: AbortSignal,
): Promise<void> {
  if (flags.watch && name === undefined) throw new UserError('--watch needs the name of a rollout.');
  if (!flags.watch && (flags.timeout ?? flags.revision) !== undefined)
    throw new UserError('--timeout and --revision need --watch.');
  await onHub(flags, signal, async (session) => {
    const generations = await readGenerations(session);
    const report = (rollout: Rollout): RolloutReport =>
      reportOf({ ...rollout, lags: lagsBehind(rollout, generations) });
    if (name === undefined)
      await printReport((await list(session)).map(report), flags, (all) => listText(all, session.namespace));
    else if (flags.watch) await watch(session, name, generations, flags);
    else await printReport(report(await read(session, name)), flags, rolloutText);
  });
}

export function history(name: string, flags: HistoryFlags, signal: AbortSignal): Promise<void> {
  return onHub(flags, signal, async (session) => printHistory(await read(session, name), flags));
}

/**
 * Writes only over the version that it decided on. The operator writes the status often, so after a conflict
 * it reads again, and goes on if the decision is still the same. `confirm` is given the written rollout, and
 * rejects if what the action says has not come true.
 */
function act(
  name: string,
  flags: HubFlags,
  signal: AbortSignal,
  decide: (rollout: ObservedRollout) => RolloutAction,
  confirm?: (session: Session, written: Rollout) => Promise<void>,
): Promise<void> {
  return onHub(flags, signal, async (session) => {
    const generations = await readGenerations(session);
    let rollout = await read(session, name);
    let written: Rollout | undefined;
    const { namespace, uid } = rollout;
    let action = decide({ ...rollout, lags: lagsBehind(rollout, generations) });
    const { patch } = action;
    const signed = await signedMetadataOf(patch, session.client, signal);
    for (let attempt = 1; patch && action.patch; attempt++) {
      const metadata = { ...signed, resourceVersion: rollout.resourceVersion };
      try {
        written = parseRollout(
          await session.client.patch(
            POLICY_ROLLOUTS,
            { namespace, name },
            { ...patch, metadata },
            { signal },
          ),
        );
        break;
      } catch (error) {
        if (!isConflict(error) || attempt === MOST_ATTEMPTS) throw error;
      }
      rollout = await read(session, name);
      action = decide({ ...rollout, lags: lagsBehind(rollout, generations) });
      if (rollout.uid !== uid || !jsonEqual(action.patch ?? patch, patch))
        throw new UserError(`${name} changed meanwhile, so nothing was done. Look at its status again.`);
    }
    if (written) await confirm?.(session, written);
    await print(`${action.lines.map(plainText).join('\n')}\n`);
  });
}

export function approve(name: string, flags: ApproveFlags, signal: AbortSignal): Promise<void> {
  return act(name, flags, signal, (rollout) => approval(rollout, flags));
}

export function undo(name: string, flags: UndoFlags, signal: AbortSignal): Promise<void> {
  const { timeout = UNDO_TIMEOUT_MS } = flags;
  const confirm = async (session: Session, written: Rollout): Promise<void> => {
    const { follow } = await import('./watch.js');
    const following = {
      ...session,
      generations: new Map(),
      timeout,
      until: isObserved,
      onChange: () => undefined,
    };
    const latest = await follow(written, following);
    signal.throwIfAborted();
    requireUndone(written, latest);
  };
  return act(name, flags, signal, (rollout) => undoing(rollout, flags), confirm);
}

export function pause(name: string, flags: HubFlags, signal: AbortSignal): Promise<void> {
  return act(name, flags, signal, (rollout) => pausing(rollout, true));
}

export function resume(name: string, flags: HubFlags, signal: AbortSignal): Promise<void> {
  return act(name, flags, signal, (rollout) => pausing(rollout, false));
}

export function retry(name: string, flags: HubFlags, signal: AbortSignal): Promise<void> {
  const token = randomUUID();
  return act(name, flags, signal, (rollout) => retrying(rollout, token));
}
