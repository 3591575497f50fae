// How far a revision has come through the waves, and how far a rollback has come.
import type { RollbackView, WaveView } from '../../rollouts/wire.js';
import { badge, el } from '../dom.js';
import { count, counted } from '../format.js';
import { ACTIVE_PHASES } from '../rollout.js';
import type { Look } from '../states.js';
import { keyed } from '../patch.js';

type Share = readonly [clusters: number, label: string, tone: Look['tone']];

const WAVE_PHASES: Readonly<Record<WaveView['phase'], Look>> = {
  ...ACTIVE_PHASES,
  Pending: { label: 'Not started', glyph: '○', tone: 'none' },
  Soaking: { label: 'Soaking', glyph: '◐', tone: 'wait' },
  Succeeded: { label: 'Succeeded', glyph: '✓', tone: 'good' },
};
const STOPPED: Look = { label: 'Stopped', glyph: '‖', tone: 'none' };
const FAILED: Look = { label: 'Failed', glyph: '✕', tone: 'bad' };

/** A bar, and the same counts in words. */
function sharesOf(all: readonly Share[], rest = ''): HTMLElement[] {
  const shares = all.filter(([clusters]) => clusters > 0);
  const parts = shares.map(([clusters, , tone]) => {
    const part = el('i', { 'data-tone': tone });
    part.style.flexGrow = String(clusters);
    return part;
  });
  const words = [...shares.map(([clusters, label]) => `${count(clusters)} ${label}`), rest].filter(Boolean);
  return [el('div', { class: 'bar', 'aria-hidden': 'true' }, ...parts), el('small', {}, words.join(' · '))];
}

/** The status calls a wave `Progressing` even while a halt or a pause keeps it from going on. */
function lookOfWave({ phase, failed, progressing }: WaveView, isStopped: boolean): Look {
  if (phase !== 'Progressing' || !isStopped) return WAVE_PHASES[phase];
  if (failed > 0) return FAILED;
  return progressing > 0 ? WAVE_PHASES.Progressing : STOPPED;
}

function waveItem(wave: WaveView, isStopped: boolean): HTMLElement {
  const { name, phase, isManual, clusters, succeeded, failed, progressing, waiting } = wave;
  const others = clusters - succeeded - failed - progressing - waiting;
  const rest = others > 0 ? `${count(others)} unchanged or not counted` : '';
  return keyed(
    name,
    el(
      'li',
      phase === 'Pending' || phase === 'Succeeded' ? {} : { 'aria-current': 'step' },
      el(
        'div',
        { class: 'spread' },
        el('b', {}, name, isManual ? el('small', {}, ' manual') : undefined),
        badge(lookOfWave(wave, isStopped)),
      ),
      ...sharesOf(
        [
          [succeeded, 'succeeded', 'good'],
          [failed, 'failed', 'bad'],
          [progressing, 'in progress', 'wait'],
          [waiting, 'waiting', 'none'],
        ],
        clusters === 0 ? 'No clusters' : rest,
      ),
    ),
  );
}

export function wavesOf(waves: readonly WaveView[], isStopped: boolean): HTMLElement | undefined {
  // The last wave takes the clusters that no other has, and is usually empty.
  const shown = waves.filter(({ clusters }, index) => clusters > 0 || index < waves.length - 1);
  if (shown.length === 0) return undefined;
  return el(
    'ol',
    { class: 'waves', 'aria-label': 'Waves' },
    ...shown.map((wave) => waveItem(wave, isStopped)),
  );
}

/** Such as `3 of 10 clusters succeeded`, of those that the revision changes. */
export function progressOf(waves: readonly WaveView[]): string | undefined {
  const succeeded = waves.reduce((sum, wave) => sum + wave.succeeded, 0);
  const all = waves.reduce((sum, wave) => sum + wave.failed + wave.progressing + wave.waiting, succeeded);
  return all > 0 ? `${count(succeeded)} of ${counted(all, 'cluster')} succeeded` : undefined;
}

export function rollbackOf(rollback: RollbackView): HTMLElement {
  const { cause, toRevision, pending, restored, compliant, nonCompliant, unrestorable, unserved } = rollback;
  const to = toRevision > 0 ? `revision ${toRevision}` : 'before the first revision';
  return el(
    'div',
    { class: 'rollback' },
    el('b', {}, `Rolled back to ${to} ${cause}`),
    ...sharesOf([
      [compliant, 'restored and compliant', 'good'],
      [nonCompliant, 'restored and not compliant', 'bad'],
      [restored - compliant - nonCompliant, 'restored and yet to report', 'wait'],
      [pending, 'still to go back', 'none'],
      [unrestorable, 'without earlier content', 'fault'],
      [unserved, 'without the policy until the next change', 'warn'],
    ]),
  );
}
