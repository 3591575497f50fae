import { afterAll, expect, test } from 'vitest';
import { ScratchFolder } from '../../../../src/sandbox/scratch-folder.js';
import { definition, policy, templates, type Manifest } from '../../../support/objects.js';
import {
  expectNoSecret,
  inputsOf,
  policyOf,
  SECRET_CASES,
  TYPED_CASES,
} from '../../../support/secret-cases.js';
import { command, textOf } from '../../inspect/preview/command.js';
import { diffOf, placed } from '../../inspect/preview/hub.js';

const folder = new ScratchFolder();
afterAll(() => folder.remove());

const fileOf = (...manifests: Manifest[]): string => folder.write('policy.yaml', textOf(manifests));

test.each(SECRET_CASES)('render and lint show nothing of $name', async (one) => {
  const file = fileOf(...inputsOf(one), policyOf(one));
  const rendered = await command('render', '-f', file, '--cluster', 'east');
  expect(rendered).toMatchObject({ status: 0, out: expect.stringContaining(`name: ${one.name}`) });
  const linted = await command('lint', '-f', file);
  expect(linted.out + linted.err).toMatch(/object/);
  expectNoSecret([rendered, linted]);
});

test.each(SECRET_CASES)('diff shows nothing of $name, whether it comes or goes', async (one) => {
  const [secret, plain] = [[...inputsOf(one), ...placed(one.spec)], placed({})];
  for (const situation of [
    { delivered: [], wanted: secret },
    { delivered: plain, base: plain, wanted: secret },
    { delivered: secret, base: secret, wanted: plain },
    { delivered: secret, wanted: plain, showStale: one.source === 'typed' },
  ]) {
    const groups = await diffOf(situation);
    expect(groups).toHaveLength(1);
    expectNoSecret(groups);
  }
});

test.each(SECRET_CASES)('diff --base shows nothing of $name, on either side', async (one) => {
  const secret = fileOf(...inputsOf(one), ...placed(one.spec));
  const plain = folder.write('plain.yaml', textOf(placed({})));
  for (const sides of [
    ['--base', secret, '-f', plain],
    ['--base', plain, '-f', secret],
  ]) {
    const result = await command('diff', ...sides);
    expect(result).toMatchObject({ status: 1, out: expect.stringContaining('Policy default/p is changed') });
    expectNoSecret(result);
  }
});

const { value } = TYPED_CASES[0]!;
const word = value.replace(/\W/g, '');
const inList = (k: string) => ({
  'object-templates': [
    { complianceType: 'musthave', objectDefinition: { apiVersion: 'v1', kind: 'Secret', stringData: { k } } },
  ],
});
const inRaw = (k: string) => ({
  'object-templates-raw': `- complianceType: musthave\n  objectDefinition:\n    kind: Secret\n    stringData:\n      k: ${k}\n`,
});

test.each([
  ['a hub action', inList(`a{{hub ${word} hub}}`)],
  ['a Handlebars action', inList(`a<<hub ${word} 1 hub>>`)],
  ['a failing hub action', inList(`{{hub fail "${value}" hub}}`)],
  ["a cluster's action", inList(`a{{${word}}}`)],
  ["a cluster's action in raw text", inRaw(`a{{${word}}}`)],
  ['an alias', inRaw(`*${word}`)],
  ['a tagged number', inRaw(`!!int ${word}`)],
])('no error quotes a password that reads as %s', async (_, spec) => {
  const file = fileOf(policy('p', templates(definition(spec))));
  const linted = await command('lint', '-f', file);
  expect(linted.out).toMatch(/template-|unknown-function|schema/);
  expectNoSecret([linted, await command('render', '-f', file, '--cluster', 'east')]);
});
