import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, it, onTestFinished } from 'vitest';
import { projectPath } from '../../../src/api/project-path.js';
import { temporaryFolder } from './fixtures.js';

/** Node 20 cannot run TypeScript, and unit tests must not depend on a build. */
function compileSandbox() {
  const folder = temporaryFolder();
  writeFileSync(join(folder, 'package.json'), '{"type":"module"}');
  for (const name of ['exit-hooks', 'launch', 'scratch-folder']) {
    const source = readFileSync(projectPath(`src/sandbox/${name}.ts`), 'utf8');
    const options = { module: ts.ModuleKind.ESNext, target: ts.ScriptTarget.ES2023 };
    writeFileSync(join(folder, `${name}.js`), ts.transpile(source, options));
  }
  return folder;
}

/** Starts a parent with a scratch folder and a child. The child holds a connection for as long as it lives. */
async function startFamily({ prelude = '', onInput = '' } = {}) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const script = `
    import { launch } from './launch.js';
    import { ScratchFolder } from './scratch-folder.js';
    ${prelude}
    new ScratchFolder();
    const child = launch(process.execPath, ['-e', 'net.connect(${(server.address() as AddressInfo).port}, "127.0.0.1")']);
    process.stdin.on('data', () => { ${onInput} });
    console.log('started');`;
  const temporary = temporaryFolder();
  const parent = spawn(process.execPath, ['--input-type=module', '-e', script], {
    cwd: compileSandbox(),
    env: { TMPDIR: temporary },
  });
  const parentExit = once(parent, 'exit');
  const [[connection]] = await Promise.all([once(server, 'connection'), once(parent.stdout, 'data')]);
  const childGone = once(connection.resume(), 'close');
  onTestFinished(() => {
    parent.kill('SIGKILL');
    connection.destroy();
    server.close();
  });
  return { parent, ended: childGone.then(() => parentExit), files: () => readdirSync(temporary) };
}

it.each([
  ['exits', 'process.exit(0)', 0],
  ['throws', 'throw new Error("unexpected")', 1],
])('a child and a folder go when the parent %s', async (_, onInput, code) => {
  const { parent, ended, files } = await startFamily({ onInput });
  expect(files()).toHaveLength(1);
  parent.stdin.write('\n');
  expect(await ended).toEqual([code, null]);
  expect(files()).toEqual([]);
});

it.each(['SIGINT', 'SIGTERM', 'SIGHUP'] as const)(
  'they go on %s, of which the parent still dies',
  async (signal) => {
    const { parent, ended, files } = await startFamily();
    parent.kill(signal);
    expect(await ended).toEqual([null, signal]);
    expect(files()).toEqual([]);
  },
);

it('a child goes even when the parent is killed outright', async () => {
  const { parent, ended } = await startFamily();
  parent.kill('SIGKILL');
  expect(await ended).toEqual([null, 'SIGKILL']);
});

it('a parent that handles a signal gets to stop its child in its own way', async () => {
  const prelude = `process.once('SIGINT', async () => process.exit((await child.stop()).signal === 'SIGTERM' ? 7 : 1));`;
  const { parent, ended } = await startFamily({ prelude });
  parent.kill('SIGINT');
  expect(await ended).toEqual([7, null]);
});
