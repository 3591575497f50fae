import { expect, it } from 'vitest';
import { shorten } from '../../../../src/dashboard/page/shorten.js';

const within = (length: number, names: readonly string[]): string[] =>
  names.map((name) => shorten(name, names, (text) => text.length <= length));

it.each([
  [
    ['short', 'prod-eu-west-1-payments'],
    ['short', 'prod-eu-wes…'],
  ],
  [
    ['prod-payments-cluster-01', 'prod-payments-cluster-02'],
    ['prod-paym…01', 'prod-paym…02'],
  ],
  [
    ['prod-payments-blue-cluster', 'prod-payments-teal-cluster'],
    ['prod-p…blue…', 'prod-p…teal…'],
  ],
])('shortens %j to %j', (names, expected) => expect(within(12, names)).toEqual(expected));

it('keeps names apart that differ in several places, in length, or inside one long word', () => {
  const names = ['eu', 'us'].flatMap((region) =>
    ['', '-1', '-10', '-11', '-2'].flatMap((end) => [
      `production-${region}-payments-cluster${end}`,
      `production${region}paymentscluster${end.slice(1)}`,
    ]),
  );
  for (let length = 12; length < 40; length++) {
    const texts = within(length, names);
    expect(new Set(texts).size, texts.join(' ')).toBe(names.length);
    expect(Math.max(...texts.map((text) => text.length))).toBeLessThanOrEqual(length);
  }
});
