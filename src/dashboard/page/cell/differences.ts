import type { PlanFinding } from '../../../inspect/explain/explanation.js';
import type { Difference, Wanted } from '../../cell/wire.js';
import { el, type Child } from '../dom.js';
import { counted } from '../format.js';
import type { Look } from '../states.js';
import { listSection, muted, right } from './parts.js';

const ACTIONS: Readonly<Record<PlanFinding['action'], readonly [Look['tone'], words: string]>> = {
  create: ['good', 'would be created'],
  update: ['warn', 'would be updated'],
  recreate: ['bad', 'would be deleted and created again'],
  delete: ['bad', 'would be deleted'],
  none: ['fault', 'would stay in violation'],
  unknown: ['fault', 'has no known repair'],
};

const DEMANDS = new Map([
  ['musthave', 'must have at least this'],
  ['mustonlyhave', 'must have exactly this'],
  ['mustnothave', 'must not exist like this'],
]);

function diffLine(line: string): HTMLElement {
  if (line.startsWith('+')) return el('ins', { 'data-tone': 'good' }, line);
  if (line.startsWith('-')) return el('del', { 'data-tone': 'bad' }, line);
  return el('span', { class: 'muted' }, line === '@@' ? '⋯' : line);
}

function listing(lines: readonly HTMLElement[]): Child {
  return lines.length > 0 ? el('pre', { class: 'listing' }, ...lines) : undefined;
}

function finding({ action, object, notes, diff }: PlanFinding): HTMLElement {
  const [tone, words] = ACTIONS[action];
  return el(
    'div',
    { class: 'captioned' },
    el(
      'p',
      {},
      object === undefined ? 'The template' : el('code', {}, object),
      ' ',
      el('span', { class: 'finding-action', 'data-tone': tone }, words),
    ),
    ...notes.map((note) => muted(note)),
    listing((diff[0] === '@@' ? diff.slice(1) : diff).map(diffLine)),
  );
}

function wanted({ object, complianceType = '', lines, omittedLines }: Wanted): HTMLElement {
  return el(
    'div',
    { class: 'captioned' },
    object === undefined
      ? el('p', {}, 'The template asks for this')
      : el('p', {}, el('code', {}, object), ` ${DEMANDS.get(complianceType) ?? 'is compared with this'}`),
    listing(lines.map((line) => el('span', {}, line || ' '))),
    omittedLines > 0 ? el('small', {}, `The replica has ${counted(omittedLines, 'more line')}.`) : undefined,
  );
}

function whyNoPlan(noPlan: NonNullable<Difference['noPlan']>): HTMLElement {
  const lead = 'What the cluster has cannot be shown';
  switch (noPlan.kind) {
    case 'unpublished':
      return muted(`${lead}: it has published no plan. Open Cluster Management's agent never does.`);
    case 'other-kind':
      return muted(`${lead}: for this kind of template, it sends only its report.`);
    case 'forbidden':
      return muted(`${lead}: to read its plan, if it has one, you need the right `, right(noPlan.right), '.');
  }
}

function difference({
  template,
  findings,
  noPlan,
  wanted: objects,
  omittedObjects,
}: Difference): HTMLElement {
  const hasDiff = findings.some(({ diff }) => diff.length > 0);
  return el(
    'li',
    { class: 'template stack' },
    el('h4', {}, template),
    hasDiff
      ? el('small', {}, 'Enforcing would remove the − lines from the cluster, and add the + lines.')
      : undefined,
    ...findings.map(finding),
    ...objects.map(wanted),
    omittedObjects > 0 ? muted(`The replica has ${counted(omittedObjects, 'more object')}.`) : undefined,
    noPlan && whyNoPlan(noPlan),
  );
}

export function differencesSection(differences: readonly Difference[]): Child {
  // Each reason for having no plan is given once, with the first template that it applies to.
  const items = differences.map((one) => {
    const isFirst = differences.find(({ noPlan }) => noPlan?.kind === one.noPlan?.kind) === one;
    return difference(isFirst ? one : { ...one, noPlan: undefined });
  });
  return listSection('What differs', items);
}
