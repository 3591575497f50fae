import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ESLint } from 'eslint';
import typescript from 'typescript-eslint';
import { expect, onTestFinished, test } from 'vitest';
import layout from '../../scripts/eslint-layout.js';
import { projectPath } from '../../src/api/project-path.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';

async function lint(files: Record<string, string>): Promise<string[]> {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(join(folder.path, name, '..'), { recursive: true });
    folder.write(name, text);
  }
  const options = { root: folder.path, layers: [['top'], ['left', 'right']] };
  const eslint = new ESLint({
    cwd: folder.path,
    overrideConfigFile: true,
    overrideConfig: {
      files: ['**/*.ts'],
      languageOptions: { parser: typescript.parser },
      plugins: { layout },
      rules: { 'layout/layers': ['error', options], 'layout/no-cycle': 'error' },
    },
  });
  return (await eslint.lintFiles('.')).flatMap(({ messages }) => messages.map(({ message }) => message));
}

test.each([
  ['an import downwards', { 'top/a.ts': "import '../left/b.js';" }, []],
  ['an import within a layer', { 'right/a.ts': "import '../left/b.js';" }, [/right may not import left/]],
  ['an import upwards', { 'left/deep/a.ts': "export * from '../../top/b.js';" }, [/left may not import top/]],
  ['a folder that is not listed', { 'other/a.ts': '' }, [/other is in no layer/]],
  [
    'a cycle through a type and a dynamic import',
    { 'top/a.ts': "import type { B } from './b.js';", 'top/b.ts': "await import('./a.js');" },
    [/cycle: top.b.ts > top.a.ts/, /cycle: top.a.ts > top.b.ts/],
  ],
])('the linter judges %s', async (_, files, messages) => {
  expect(await lint(files)).toEqual(messages.map((message) => expect.stringMatching(message)));
});

test('the guide names every folder of the source, and only files that exist', () => {
  const guide = readFileSync(projectPath('docs/architecture.md'), 'utf8');
  const folders = readdirSync(projectPath('src')).filter((name) => !name.endsWith('.ts'));
  expect([...guide.matchAll(/^\|[\d ]+\| `([\w-]+)`/gm)].map(([, name]) => name).sort()).toEqual(
    folders.sort(),
  );
  const paths = [...guide.matchAll(/`([\w-]+\/[\w/-]+\.ts)`/g)].map(([, path]) => path);
  expect(paths).not.toEqual([]);
  expect(paths.filter((path) => !existsSync(projectPath(`src/${path}`)))).toEqual([]);
});
