import type { State } from '../model.js';
import { STATES } from '../wording.js';
import { markup } from './markup.js';
import type { Section } from './section.js';
import { STATE_NAMES, swatch } from './states.js';

const MEANINGS: Readonly<Record<State, string>> = {
  compliant: 'The cluster reported that it met the policy.',
  violating: 'The cluster reported that it did not meet some part of the policy.',
  pending: 'The policy was waiting for something that it depends on.',
  exempt: 'An exemption took the policy off the cluster.',
  unknown:
    'There was no report, the cluster was unreachable, no operator was recording, or retention has deleted the events. Unknown time is never compliant.',
};

const RULES = [
  'A cluster’s verdict on a policy stands until its next one, even if it was given before the period.',
  'A cluster stands with a control as it does with the worst of the control’s policies, in the order violating, unknown, pending, compliant. Policies that it is exempt from are left out, and it is exempt only if it is exempt from all of them.',
  'The same goes for a category, a standard and the total, so these are not averages of the rows under them.',
  'Shares are of all time in scope, added up over clusters. A cluster is in scope while a policy applies to it or it is exempt from one.',
  'Only all of the time shows as 100%, and only none of it as 0%. A horizontal bar widens a very small share so that it can be seen.',
];

export const METHOD_SECTION: Section = {
  id: 'method',
  title: 'How the figures are worked out',
  lead: 'The figures measure time, from the verdicts in the compliance history. Every time is in UTC.',
  body: [
    markup`<div class="method"><ol>${RULES.map((rule) => markup`<li>${rule}</li>`)}</ol>
      <dl>${STATES.map((state) => markup`<dt>${swatch(state)}${STATE_NAMES[state]}</dt><dd>${MEANINGS[state]}</dd>`)}</dl></div>`,
  ],
};
