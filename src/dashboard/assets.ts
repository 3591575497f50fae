import { readdir, readFile } from 'node:fs/promises';
import { messageOf, UserError } from '../api/errors.js';

const PACKAGE = new URL('../../', import.meta.url);
const STYLES = 'dashboard/styles/';
const SCRIPTS = 'dist/dashboard/page/';

export interface Asset {
  readonly path: string;
  readonly type: string;
  readonly body: Buffer;
}

async function filesIn(folder: string, extension: string): Promise<string[]> {
  const names = await readdir(new URL(folder, PACKAGE), { recursive: true });
  return names.filter((name) => name.endsWith(extension)).sort();
}

/** All that is ever served from disk, so no request names a file. */
export async function loadAssets(): Promise<Asset[]> {
  const load = async (path: string, files: readonly string[], type: string): Promise<Asset> => ({
    path,
    type: `${type}; charset=utf-8`,
    body: Buffer.concat(await Promise.all(files.map((file) => readFile(new URL(file, PACKAGE))))),
  });
  try {
    const scripts = await filesIn(SCRIPTS, '.js');
    // The other sheets refine the rules of the base, so it comes first.
    const styles = new Set(['base.css', ...(await filesIn(STYLES, '.css'))]);
    return await Promise.all([
      load('/', ['dashboard/index.html'], 'text/html'),
      load(
        '/app.css',
        [...styles].map((name) => STYLES + name),
        'text/css',
      ),
      ...scripts.map((name) => load(`/js/${name}`, [SCRIPTS + name], 'text/javascript')),
    ]);
  } catch (error) {
    throw new UserError(`Cannot read the dashboard's page: ${messageOf(error)}.`);
  }
}
