import { expect, test } from 'vitest';
import { ANNOTATIONS } from '../../../../src/api/well-known.js';
import * as make from '../../../support/objects.js';
import { ALL, changedLines, diffOf, placed } from './hub.js';

const SECRET = '(lookup "v1" "Secret" "" "s")';
const PASSWORD = `${SECRET}.data.k | base64dec`;
const secret = make.secret('s', { k: 'hunter-two' });
const reading = [secret, ...placed({ x: `{{hub ${PASSWORD} hub}}` })];
const plain = placed({ x: 'plain' });

function expectNoSecret(groups: unknown): void {
  expect(JSON.stringify(groups)).not.toMatch(new RegExp(`hunter|${btoa('hunter')}`, 'i'));
}

test.each([
  ['no files', undefined],
  ['files', placed({ x: 'earlier' })],
])("with %s, a stale replica's secret is masked though its root no longer reads Secrets", async (_, base) => {
  const groups = await diffOf({ delivered: reading, base, wanted: plain });
  expect(groups.map(changedLines)).toEqual([['-x: "*** (before)"', '+x: plain']]);
  expect(groups[0]?.notes.join()).toContain('--show-stale');
  expectNoSecret(groups);
});

test('old lines show if the hub accounts for them, or if asked for and no Secret is read', async () => {
  const earlier = placed({ x: 'earlier' });
  for (const how of [{ base: earlier }, { showStale: true }]) {
    const groups = await diffOf({ delivered: earlier, wanted: plain, ...how });
    expect(groups.map((group) => [group.notes, changedLines(group)])).toEqual([
      [[], ['-x: earlier', '+x: plain']],
    ]);
  }
  const rotated = [...reading, make.secret('s', { k: 'another' })];
  for (const rest of [{ wanted: rotated }, { base: reading, wanted: plain }]) {
    const groups = await diffOf({ delivered: reading, showStale: true, ...rest });
    expect(groups).toMatchObject([{ action: 'change', notes: [] }]);
    expectNoSecret(groups);
  }
});

test('what no template can reach is never masked', async () => {
  const enforced = make.policy('p', {
    remediationAction: 'enforce',
    ...make.templates(make.definition({ x: 'plain' })),
  });
  const groups = await diffOf({ delivered: [...plain, enforced], wanted: plain });
  expect(groups.map(changedLines)).toEqual([['-remediationAction: enforce', '+remediationAction: inform']]);
});

test('a gain shows the content, masked', async () => {
  const spec = { clear: `{{hub ${PASSWORD} hub}}`, host: '{{hub .ManagedClusterName hub}}.example' };
  const sealed = '{{hub fromSecret "" "s" "k" hub}}';
  const groups = await diffOf({
    delivered: [],
    wanted: [secret, ...placed({ ...spec, sealed }, ['b', 'c'])],
  });
  expect(groups).toMatchObject([{ action: 'gain', clusters: ['b', 'c'] }]);
  expect(changedLines(groups[0]!)).toEqual(
    expect.arrayContaining(['+clear: "***"', '+host: <cluster>.example', '+sealed: $ocm_encrypted:***']),
  );
  expectNoSecret(groups);
});

test.each([
  [PASSWORD, '[redacted]'],
  [`${PASSWORD} | upper`, "failed on a Secret's value"],
])('an error that quotes %s is masked, in a new replica and in an old one', async (value, note) => {
  const failing = [secret, ...placed({ x: `{{hub fail (${value}) hub}}` })];
  for (const delivered of [plain, []]) {
    const groups = await diffOf({ delivered, wanted: failing });
    expect(groups).toMatchObject([
      { clusters: ALL, notes: expect.arrayContaining([expect.stringContaining(note)]) },
    ]);
    expect(groups[0]?.diff.join()).toContain(ANNOTATIONS.templateError);
    expectNoSecret(groups);
  }
  for (const base of [failing, undefined])
    expectNoSecret(await diffOf({ delivered: failing, base, wanted: plain }));
});

test("the last-applied annotation is never shown: a replica's, a root's or a Secret's", async () => {
  const annotations = { [ANNOTATIONS.lastApplied]: '{"stringData":{"k":"hunter-two"}}' };
  expect(await diffOf({ delivered: plain, annotations, wanted: plain })).toEqual([]);
  const wanted = [
    ...plain,
    make.secret('s', { k: 'other' }, { annotations }),
    make.policy('p', make.templates(make.definition({ x: `{{hub ${SECRET}.metadata | toJson hub}}` })), {
      annotations,
    }),
  ];
  const edit = await diffOf({ delivered: plain, annotations, wanted: placed({ x: 'new' }), showStale: true });
  expect(edit.map(changedLines)).toEqual([['-x: plain', '+x: new']]);
  const gain = await diffOf({ delivered: [], wanted });
  expect(gain).toMatchObject([{ action: 'gain', notes: [] }]);
  expectNoSecret([edit, gain]);
});
