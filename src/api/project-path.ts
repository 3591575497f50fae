import { fileURLToPath } from 'node:url';

/** Resolves a path against the package's root, from `src` and from `dist` alike. */
export function projectPath(relativePath: string): string {
  return fileURLToPath(new URL(`../../${relativePath}`, import.meta.url));
}
