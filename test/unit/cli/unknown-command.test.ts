import { expect, test } from 'vitest';
import { command } from '../inspect/preview/command.js';

test('names a mistyped command, and suggests the right one', async () => {
  expect(await command('lnit', '-R', 'examples')).toMatchObject({
    status: 1,
    err: "error: unknown command 'lnit'\n(Did you mean lint?)\n",
  });
});

test('escapes the mistyped word', async () => {
  const { err } = await command('\u001b[2J');
  expect(err).toContain('unknown command');
  expect(err).not.toContain('\u001b');
});

test('still gives leading flags to run', async () => {
  const [implied, named] = [await command('--kubeconfig'), await command('run', '--kubeconfig')];
  expect(implied.err).toContain('argument missing');
  expect(implied).toEqual(named);
});
