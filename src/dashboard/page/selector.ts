// This uses code from outside the page's folder. scripts/bundle.js joins that code into this module, because a
// browser is served nothing else. The server imports this too, so it must not touch the DOM.
import { LabelSelectorError, matchesLabels, parseLabelSelector } from '../../api/label-selector.js';
import type { LabelRequirement } from '../../api/label-selector.js';
import type { ClusterRow } from '../fleet/wire.js';

/** What stands between two commas. Those inside parentheses do not count. */
const TERM = /(?:\([^)]*\)?|[^,(])+/g;

export interface Selector {
  /** What is wrong with the text, as a sentence. No cluster matches then. */
  readonly problem?: string;
  readonly matches: (labels: ClusterRow['labels']) => boolean;
}

/** The parser words its errors as the API server does, with traces of Go that mean nothing to a viewer. */
function problemWith(term: string, { message }: LabelSelectorError): string {
  const detail = message
    .replace('unable to parse requirement: ', '')
    .replace(/^<nil>: Invalid value: (".*?"):/, 'the key $1 is not valid:')
    .replace(/^values\[.*?\]: Invalid value: (".*?"):/, 'the value $1 is not valid:')
    .replace(/^found '',?/, 'it ends too soon,')
    .replace('expected:', 'expected')
    .replace('gt, lt', '>, <');
  return `Cannot read "${term}": ${detail}.`;
}

/** Takes the syntax of `kubectl get -l`. It passes over empty terms, such as a comma that has just been typed. */
export function readSelector(text: string): Selector {
  const requirements: LabelRequirement[] = [];
  for (const term of (text.match(TERM) ?? []).map((one) => one.trim())) {
    try {
      requirements.push(...parseLabelSelector(term));
    } catch (error) {
      if (!(error instanceof LabelSelectorError)) throw error;
      return { problem: problemWith(term, error), matches: () => false };
    }
  }
  return { matches: (labels) => matchesLabels(requirements, labels) };
}
