import { byId, el, fill, glyph } from './dom.js';
import { count, counted, percent } from './format.js';
import { bar } from './matrix-parts.js';
import { STATES, type Look } from './states.js';
import { amount, placed, type Tallies, type Tally } from './tally.js';

function figure(look: Look, name: string, value: number, whole?: number): HTMLElement {
  const suffix = whole === undefined ? undefined : el('small', {}, ` of ${count(whole)}`);
  return el('div', {}, el('dt', {}, glyph(look), name), el('dd', {}, count(value), suffix));
}

/** Of all that the viewer may see, whatever the filter. */
export function showFigures({ all, clusters, policies }: Tallies): void {
  const violating = (tallies: readonly Tally[]): number =>
    tallies.filter((one) => amount(one, 'n') > 0).length;
  const [compliant, whole] = [amount(all, 'c'), placed(all)];
  fill(
    byId('headline'),
    el('strong', {}, percent(compliant, whole)),
    el('p', {}, whole === 0 ? 'No policy is placed' : `${count(compliant)} of ${counted(whole, 'replica')}`),
    bar(all),
  );
  fill(
    byId('figures'),
    figure(STATES.n, 'Clusters in violation', violating(clusters), clusters.length),
    figure(STATES.n, 'Policies violated', violating(policies), policies.length),
    figure(STATES.e, 'Delivery failures', amount(all, 'e')),
  );
}
