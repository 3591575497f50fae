// Joins the compiled command into a few files. Loading some 700 modules one by one took most of its start-up.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { withSteadySpreads } from './steady-spreads.js';

/** As deep as dist/cli, so that paths relative to a module still reach the package's root. */
const FOLDER = 'dist/bundle';
/** What the offline commands load. Every other dependency is imported as it is installed. */
const INLINED = ['commander', 'decimal.js', 'handlebars', 'ignore', 'lru-cache', 're2js', 'yaml', 'zod'];

/** Half of zod is its messages in other languages. */
const englishOnly = {
  name: 'english-only',
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

const steadySpreads = {
  name: 'steady-spreads',
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.js$/ }, ({ path }) =>
      path.startsWith(resolve('dist'))
        ? { contents: withSteadySpreads(readFileSync(path, 'utf8')) }
        : undefined,
    ),
};

/** Leaves out a module whose exports the page does not use, along with the parsers that it builds as it loads. */
const usedModulesOnly = {
  name: 'used-modules-only',
  setup: (bundler) =>
    bundler.onResolve({ filter: /./ }, async ({ path, kind, resolveDir, pluginData }) => {
      if (pluginData === 'resolving') return undefined;
      return {
        ...(await bundler.resolve(path, { kind, resolveDir, pluginData: 'resolving' })),
        sideEffects: false,
      };
    }),
};

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
rmSync(FOLDER, { recursive: true, force: true });
const { metafile } = await build({
  // The sandbox, for the demo and test --server, has a file with a fixed name, so that the Dockerfile can delete it.
  entryPoints: { main: 'dist/cli/main.js', demo: 'dist/sandbox/commands.js' },
  outdir: FOLDER,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  external: Object.keys(dependencies).filter((name) => !INLINED.includes(name)),
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  plugins: [englishOnly, steadySpreads],
  metafile: true,
  logLevel: 'error',
});

// A browser is served only the page's folder, so the modules that use the operator's code take it in.
await build({
  entryPoints: ['src/dashboard/page/selector.ts', 'src/dashboard/page/controls-tab/report-rules.ts'],
  outdir: 'dist/dashboard/page',
  bundle: true,
  format: 'esm',
  platform: 'browser',
  plugins: [usedModulesOnly],
  logLevel: 'error',
});

const packages = Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/[^/]+/.exec(path) ?? []);
const licences = [...new Set(packages)].sort().map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split('/').at(-1)}\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`;
});
writeFileSync(`${FOLDER}/LICENSES.txt`, licences.join('\n\n'));
