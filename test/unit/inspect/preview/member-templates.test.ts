import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ANNOTATIONS } from '../../../../src/api/well-known.js';
import { CASES, repository } from '../../../support/repository.js';
import { command } from './command.js';

const BROKEN = readFileSync(`${CASES}/render-broken-output/in.yaml`, 'utf8');
const using = (value: string): string => BROKEN.replace(/cpus: .*/, () => `cpus: ${value}`);
const render = (text: string) =>
  command('render', '-f', repository({ 'in.yaml': text }), '--cluster', 'edge');

test("fails where the hub's output leaves a template that does not parse, and still prints the replica", async () => {
  expect(await render(BROKEN)).toMatchObject({
    status: 1,
    out: expect.stringContaining('{{  | default 4 }}'),
    err: expect.stringContaining(
      'on edge: a member would fail on two-stage: spec.object-templates-raw: unexpected "|"',
    ),
  });
  expect((await render(BROKEN.replace('env: prod', 'cpus: "8"'))).status).toBe(0);
});

test.each([
  ['{{ .ManagedClusterName }}', '.ManagedClusterName exists only on the hub'],
  ['{{ .ObjectName }}', '.ObjectName exists only in object-templates'],
  ['{{ $labels.instance }}', 'disable-templates'],
])('fails on %s', async (value, message) => {
  expect(await render(using(value))).toMatchObject({ status: 1, err: expect.stringContaining(message) });
});

test('leaves the braces alone under disable-templates', async () => {
  const annotated = `metadata: {name: two-stage, annotations: {${ANNOTATIONS.disableTemplates}: "true"}}`;
  const text = using('"{{ $labels.instance }}"').replace('metadata: {name: two-stage}', annotated);
  expect((await render(text)).status).toBe(0);
});

test.each(['b64dec', 'b64dec | upper'])(
  "does not quote a Secret's value that went through %s",
  async (pipe) => {
    const secret = `{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: policies}, data: {k: ${btoa('hunter2')}}}`;
    const value = `{{ {{hub (lookup "v1" "Secret" "" "s").data.k | ${pipe} hub}} }}`;
    const { status, out, err } = await render(`${using(value)}---\n${secret}`);
    expect([status, err]).toEqual([1, expect.stringContaining('a member would fail')]);
    expect(out + err).not.toMatch(/hunter2/i);
  },
);
