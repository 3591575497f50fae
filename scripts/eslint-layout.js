// ESLint rules that hold the layout of src/. Imports of types and dynamic imports count like any other.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import ts from 'typescript';

const fileOf = (importer, specifier) => resolve(dirname(importer), specifier).replace(/\.js$/, '.ts');

/** A visitor that calls `check` with each relative import's node and file. */
function onImports(context, check) {
  const visit = ({ source }) => {
    if (source?.value?.startsWith('.')) check(source, fileOf(context.filename, source.value));
  };
  return {
    'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration, TSImportType': visit,
  };
}

/** Its options are the `root` folder, and its folders in `layers` from top to bottom. */
const layers = {
  meta: { schema: false },
  create(context) {
    const [{ root, layers: rows }] = context.options;
    const folderOf = (file) => relative(root, dirname(file)).split(sep)[0];
    const depthOf = (folder) => rows.findIndex((row) => row.includes(folder));
    const own = folderOf(context.filename);
    if (own === '') return {};
    if (depthOf(own) < 0)
      return { Program: (node) => context.report({ node, message: `The folder ${own} is in no layer.` }) };
    return onImports(context, (node, file) => {
      const other = folderOf(file);
      if (other === own || depthOf(other) > depthOf(own)) return;
      context.report({
        node,
        message: `${own} may not import ${other || 'the index'}, which is not below it.`,
      });
    });
  },
};

const parsed = new Map();

function importsOf(file) {
  if (!parsed.has(file)) {
    const { importedFiles } = ts.preProcessFile(existsSync(file) ? readFileSync(file, 'utf8') : '');
    const names = importedFiles.map(({ fileName }) => fileName).filter((name) => name.startsWith('.'));
    parsed.set(
      file,
      names.map((name) => fileOf(file, name)),
    );
  }
  return parsed.get(file);
}

/** The files by which `start` imports `goal`, if it does. `seen` are known not to. */
function chainBetween(start, goal, seen) {
  if (start === goal) return [goal];
  if (seen.has(start)) return undefined;
  seen.add(start);
  for (const next of importsOf(start)) {
    const chain = chainBetween(next, goal, seen);
    if (chain) return [start, ...chain];
  }
  return undefined;
}

const noCycle = {
  create(context) {
    // An editor lints a file again after each change.
    parsed.delete(context.filename);
    const seen = new Set();
    return onImports(context, (node, file) => {
      const chain = chainBetween(file, context.filename, seen)?.map((each) => relative(context.cwd, each));
      if (chain) context.report({ node, message: `This import is part of a cycle: ${chain.join(' > ')}.` });
    });
  },
};

export default { rules: { layers, 'no-cycle': noCycle } };
