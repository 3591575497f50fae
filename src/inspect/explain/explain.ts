import { keyOf } from '../../api/object.js';
import type { Explanation } from './explanation.js';
import type { CellFacts } from './facts.js';
import { reasonsFor } from './reasons.js';
import { verdictOf } from './verdict.js';

export function explain(facts: CellFacts): Explanation {
  const { outcome, summary, templates } = verdictOf(facts);
  const { root, cluster, reads = [] } = facts;
  return { policy: keyOf(root), cluster, outcome, summary, reasons: reasonsFor(facts), reads, templates };
}
