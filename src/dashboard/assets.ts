import { readdir, readFile } from 'node:fs/promises';
import { messageOf, UserError } from '../api/errors.js';

const PACKAGE = new URL('../../', import.meta.url);
const SCRIPTS = 'dist/dashboard/page/';

export interface Asset {
  readonly path: string;
  readonly type: string;
  readonly body: Buffer;
}

/** All that is ever served from disk, so no request names a file. */
export async function loadAssets(): Promise<Asset[]> {
  const load = async (path: string, file: string, type: string): Promise<Asset> => ({
    path,
    type: `${type}; charset=utf-8`,
    body: await readFile(new URL(file, PACKAGE)),
  });
  try {
    const scripts = (await readdir(new URL(SCRIPTS, PACKAGE))).filter((name) => name.endsWith('.js'));
    return await Promise.all([
      load('/', 'dashboard/index.html', 'text/html'),
      load('/app.css', 'dashboard/app.css', 'text/css'),
      ...scripts.map((name) => load(`/js/${name}`, SCRIPTS + name, 'text/javascript')),
    ]);
  } catch (error) {
    throw new UserError(`Cannot read the dashboard's page: ${messageOf(error)}.`);
  }
}
