import type { Step } from '../../../inspect/rollout/step.js';
import type { RolloutView } from '../../rollouts/wire.js';
import { commandToCopy } from '../command.js';
import { badge, el, type Child } from '../dom.js';
import { counted, moment } from '../format.js';
import { lookOfRollout } from '../rollout.js';
import type { Look } from '../states.js';
import { failuresOf, type CellLink } from './failures.js';
import { fixed, keyed } from '../patch.js';
import { progressOf, rollbackOf, wavesOf } from './progress.js';
import { wordsOf } from './words.js';

const COMPLETE: Look = { label: 'Complete', glyph: '✓', tone: 'good' };
const COMPLETE_PAUSED: Look = { ...COMPLETE, label: 'Complete, paused' };
const UNSEEN: Look = { label: 'Not started', glyph: '○', tone: 'wait' };
const NO_POLICY: Look = { label: 'No policy', glyph: '!', tone: 'warn' };
const POLICIES_NAMED = 5;

/** The same as the policy's badge in the matrix, where that has one. */
function lookOf({ phase, steps }: RolloutView): Look {
  const has = (kind: Step['kind']): boolean => steps.some((step) => step.kind === kind);
  if (phase === undefined) return UNSEEN;
  if (has('no-policy')) return NO_POLICY;
  const look = lookOfRollout({ phase, removalsHeld: has('removals'), keepsLastGood: has('template-errors') });
  return look ?? (has('paused') ? COMPLETE_PAUSED : COMPLETE);
}

/** One that needs a person stands out, even if its phase is a calm one. */
function toneOf(rollout: RolloutView): Look['tone'] {
  const { tone } = lookOf(rollout);
  return rollout.standing === 'needs-person' && (tone === 'good' || tone === 'wait') ? 'warn' : tone;
}

function targetOf({ policySet, policies, hiddenPolicies }: RolloutView): string {
  const names = policies.slice(0, POLICIES_NAMED).map((key) => key.slice(key.indexOf('/') + 1));
  if (policySet === undefined) return names[0] ? `Policy ${names[0]}` : 'A policy that you may not read';
  const others = policies.length - names.length + hiddenPolicies;
  const members = [names.join(', '), others > 0 && counted(others, 'policy', 'policies')].filter(Boolean);
  return `Set ${policySet}${members.length > 0 ? ` (${members.join(' and ')})` : ''}`;
}

function headOf(rollout: RolloutView): HTMLElement[] {
  const { key, phase, revision, startedAt, endedAt, waves } = rollout;
  const facts = [
    targetOf(rollout),
    revision > 0 && `Revision ${revision}`,
    progressOf(waves),
    phase === 'Complete'
      ? endedAt && `Completed ${moment(endedAt)}`
      : startedAt && `Began ${moment(startedAt)}`,
  ].filter((fact) => typeof fact === 'string');
  return [
    el('h3', {}, key),
    badge(lookOf(rollout)),
    el('span', { class: 'facts' }, ...facts.map((fact) => el('span', {}, fact))),
  ];
}

function stepItem(step: Step, rollout: RolloutView, now: number): HTMLElement {
  const { title, text, quote } = wordsOf(step, rollout, now);
  const command = 'command' in step ? fixed(step.command, commandToCopy(step.command)) : undefined;
  return keyed(
    step.kind,
    el(
      'li',
      {},
      el('h4', {}, title),
      el('p', {}, text),
      quote === undefined ? command : el('p', { class: 'message' }, quote),
    ),
  );
}

function leftoversOf({ leftovers, rollback, texts }: RolloutView): Child {
  if (leftovers === 0) return undefined;
  const lead = rollback ? 'The rollback leaves' : 'A revert or an undo would leave';
  const advice = texts
    ? 'Some may have been there before. Remove the rest by hand, or with mustonlyhave or mustnothave.'
    : '"policy-propagator rollout status" names them.';
  return el(
    'details',
    { class: 'leftovers' },
    el('summary', {}, `${lead} ${counted(leftovers, 'thing')} on the clusters`),
    el('ul', {}, ...(texts?.leftovers ?? []).map((phrase) => el('li', { class: 'message' }, phrase))),
    el('p', { class: 'hint' }, advice),
  );
}

function bodyOf(rollout: RolloutView, linkTo: CellLink, now: number): HTMLElement {
  const { phase, steps, waves, rollback } = rollout;
  const isStopped =
    steps.some(({ kind }) => kind === 'undo-halted' || kind === 'wave-emptied') ||
    (!rollback && phase !== 'Progressing');
  const parts = [
    rollback && rollbackOf(rollback),
    wavesOf(waves, isStopped),
    steps.length > 0
      ? el(
          'ul',
          { class: 'steps', 'aria-label': 'Next steps' },
          ...steps.map((step) => stepItem(step, rollout, now)),
        )
      : undefined,
    failuresOf(rollout, linkTo),
    leftoversOf(rollout),
  ].filter((part) => part !== undefined);
  const nothing = el('p', { class: 'muted' }, 'No change is going through waves.');
  return el('div', { class: 'body' }, ...(parts.length > 0 ? parts : [nothing]));
}

/** A complete rollout is one line, which opens. */
export function cardOf(rollout: RolloutView, linkTo: CellLink, now: number): HTMLElement {
  const { key, standing } = rollout;
  const [head, body] = [headOf(rollout), bodyOf(rollout, linkTo, now)];
  return keyed(
    key,
    el(
      'article',
      { class: `card ${standing}`, 'data-tone': toneOf(rollout), 'aria-label': key, tabindex: -1 },
      ...(standing === 'complete'
        ? [el('details', {}, el('summary', {}, ...head), body)]
        : [el('header', {}, ...head), body]),
    ),
  );
}
