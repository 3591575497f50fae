import { indexBy } from '../../api/index-by.js';
import type { JsonObject } from '../../api/json.js';
import { matchesLabels, parseLabelSelector } from '../../api/label-selector.js';
import { labelsOf } from '../../api/object.js';

/** Answers many selectors over one list. One that wants a label's value looks only at the objects that have it. */
export function labelIndexOf(objects: readonly JsonObject[]): (selector: string) => JsonObject[] {
  const all = objects.map((object) => ({ object, labels: labelsOf(object) }));
  const byLabel = indexBy(all, ({ labels }) => Object.entries(labels).map((label) => label.join('=')));
  return (selector) => {
    const requirements = parseLabelSelector(selector);
    const [fewest = all] = requirements
      .filter(({ operator, values }) => operator === 'in' && values.length === 1)
      .map(({ key, values }) => byLabel([key, ...values].join('=')))
      .sort((left, right) => left.length - right.length);
    return fewest.filter(({ labels }) => matchesLabels(requirements, labels)).map(({ object }) => object);
  };
}
