import { posix } from 'node:path';
import type { Bytes } from '../go/values/bytes.js';
import { fixed, STRING, type FunctionFamily, type TemplateFunction } from './signature.js';

/** Node's `normalize` keeps a trailing slash, and is quadratic in the worst case. */
function clean(path: Bytes): Bytes {
  const rooted = path.startsWith('/');
  const kept: Bytes[] = [];
  for (const segment of path.split('/')) {
    if (segment === '' || segment === '.') continue;
    if (segment === '..' && kept.length > 0 && kept.at(-1) !== '..') kept.pop();
    else if (segment !== '..' || !rooted) kept.push(segment);
  }
  return (rooted ? '/' : '') + kept.join('/') || '.';
}

function onPath(implementation: (path: Bytes) => Bytes): TemplateFunction {
  return fixed([STRING], ([path], { budget }) => {
    budget.step(5 + path.length / 2);
    return implementation(path);
  });
}

const base = onPath((path) => (path === '' ? '.' : posix.basename(path) || '/'));
const dir = onPath((path) => clean(path.slice(0, path.lastIndexOf('/') + 1)));
const ext = onPath((path) => {
  const dot = path.lastIndexOf('.');
  return dot > path.lastIndexOf('/') ? path.slice(dot) : '';
});
const isAbs = fixed([STRING], ([path]) => path.startsWith('/'));

/** The `os` variants use slashes too, so that a policy renders alike on every host. */
export const paths: FunctionFamily = {
  base,
  osBase: base,
  dir,
  osDir: dir,
  ext,
  osExt: ext,
  clean: onPath(clean),
  osClean: onPath(clean),
  isAbs,
  osIsAbs: isAbs,
};
