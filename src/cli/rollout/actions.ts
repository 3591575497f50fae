import { UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { ROLLOUT_ANNOTATIONS, type WaveStatus } from '../../api/rollout-status.js';
import { owesApproval, type Rollout } from '../../api/rollout.js';
import { plainText } from '../terminal.js';
import { counted } from '../words.js';
import type { ApproveFlags } from './flags.js';
import { sampleText } from './steps-text.js';

export interface RolloutAction {
  /** Absent where there is nothing to change. */
  readonly patch?: JsonObject;
  readonly lines: readonly string[];
}

export const annotate = (key: string, value: string): JsonObject => ({
  metadata: { annotations: { [key]: value } },
});

export function refusal(message: string): UserError {
  return new UserError(plainText(message));
}

function waveToApprove({ name, spec, status }: Rollout, named: string | undefined): WaveStatus {
  const { waves = [] } = status;
  if (named === undefined) {
    const awaiting = waves.find(({ phase }) => phase === 'AwaitingApproval');
    if (awaiting) return awaiting;
    const hint = status.removals?.held ? ' To approve its held removals, add --removals.' : '';
    const earlier = waves.find(({ phase }) => phase === 'Progressing' || phase === 'Soaking');
    const cause = earlier ? ` The wave ${earlier.name} is still ${earlier.phase.toLowerCase()}.` : '';
    throw refusal(`No wave of ${name} awaits approval.${cause}${hint}`);
  }
  const wave = waves.find((one) => one.name === named);
  if (!wave)
    throw refusal(
      `${name} has no wave ${named}. Its waves: ${waves.map((one) => one.name).join(', ') || 'none'}.`,
    );
  if (spec.waves.find((one) => one.name === named)?.approval !== 'Manual')
    throw refusal(`The wave ${named} needs no approval.`);
  if (wave.phase !== 'AwaitingApproval' && wave.phase !== 'Pending' && !(wave.approval && owesApproval(wave)))
    throw refusal(`The wave ${named} awaits no approval: it is ${wave.phase}.`);
  return wave;
}

function removalsApproval({ name, status: { removals } }: Rollout): RolloutAction {
  if (!removals?.held) throw refusal(`${name} holds no removals.`);
  return {
    patch: annotate(ROLLOUT_ANNOTATIONS.approveRemovals, String(removals.id)),
    lines: [`Approved the removals of ${name} from ${sampleText(removals)}.`],
  };
}

export function approval(rollout: Rollout, flags: ApproveFlags): RolloutAction {
  const { name, spec, status } = rollout;
  if (flags.revision !== undefined && flags.revision !== status.revision)
    throw refusal(`${name} is at revision ${status.revision}, not ${flags.revision}. Nothing was approved.`);
  if (flags.removals) return removalsApproval(rollout);
  if (status.rollback) {
    const hint = status.removals?.held ? ' To approve its held removals, add --removals.' : '';
    throw refusal(
      `Revision ${status.revision} of ${name} is rolled back, so no wave awaits approval.${hint}`,
    );
  }
  const wave = waveToApprove(rollout, flags.wave);
  return {
    patch: annotate(ROLLOUT_ANNOTATIONS.approveWave(wave.name), String(status.revision)),
    lines: [
      `Approved the wave ${wave.name} of ${name} for revision ${status.revision}, with ${counted(wave.waiting, 'cluster')} waiting.`,
      ...(spec.paused ? ['The rollout is paused, so the wave waits until you resume it.'] : []),
      ...(status.phase === 'Halted' ? ['The rollout is halted, so the wave waits until that ends.'] : []),
    ],
  };
}

export function pausing({ name, spec, status, errorMessage }: Rollout, paused: boolean): RolloutAction {
  // An invalid spec reads as paused, whatever is stored.
  if (!errorMessage && spec.paused === paused)
    return { lines: [`${name} is ${paused ? 'already' : 'not'} paused.`] };
  return {
    patch: { spec: { paused: paused || null } },
    lines: [
      `${paused ? 'Paused' : 'Resumed'} ${name}.`,
      ...(status.rollback
        ? [
            `Revision ${status.revision} stays rolled back. A pause holds only the next revision, and does not stop an undo.`,
          ]
        : []),
    ],
  };
}

/** `token` must differ from that of every earlier retry. */
export function retrying({ name, spec, status }: Rollout, token: string): RolloutAction {
  if (status.rollback)
    return {
      patch: annotate(ROLLOUT_ANNOTATIONS.retry, token),
      lines: [
        `This ends the rollback of ${name}. The content of revision ${status.revision} is delivered again as a new revision, which needs its own approvals.`,
        ...(spec.paused ? ['The rollout is paused, so that waits until you resume it.'] : []),
      ],
    };
  if (status.phase === 'Complete') throw refusal(`${name} is complete, so there is nothing to retry.`);
  const { failures = [] } = status;
  const lasting = [
    ['NonCompliant', 'Still NonCompliant'],
    ['TemplateError', 'Still with a template error'],
  ].flatMap(([reason, lead = '']) => {
    const clusters = new Set(failures.filter((one) => one.reason === reason).map(({ cluster }) => cluster));
    return clusters.size > 0 ? [`${lead}: ${[...clusters].join(', ')}.`] : [];
  });
  const warning =
    'A retry does not clear these. While they exceed maxFailures the rollout stays halted: fix the clusters, or edit the policy.';
  return {
    patch: annotate(ROLLOUT_ANNOTATIONS.retry, token),
    lines: [
      `Restarted the deadlines of ${name} for revision ${status.revision}.`,
      ...(status.phase === 'Halted' && lasting.length > 0 ? [...lasting, warning] : []),
    ],
  };
}
