import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '../../../api/errors.js';
import { LIMITS, ManifestError } from './manifest.js';

const EXTENSIONS = /\.(?:ya?ml|json)$/;
const REASONS: ReadonlyMap<string | undefined, string> = new Map([
  ['ENOENT', 'there is no such file or folder'],
  ['EACCES', 'permission to read it is denied'],
  ['EISDIR', 'it is a link to a folder: name it by itself'],
]);

function unreadable(file: string, error: unknown): ManifestError {
  if (error instanceof ManifestError) return error;
  const code = codeOf(error);
  return new ManifestError(
    file,
    undefined,
    REASONS.get(code) ?? `it cannot be read (${code ?? 'unknown cause'})`,
  );
}

/** Links to folders are not followed, so no loop of them can hold it. */
async function walk(folder: string, recursive: boolean): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
    throw unreadable(folder, error);
  });
  const files: string[][] = [];
  for (const entry of entries.sort((left, right) => (left.name < right.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) files.push(recursive ? await walk(path, recursive) : []);
    else if (EXTENSIONS.test(entry.name) && (entry.isFile() || entry.isSymbolicLink())) files.push([path]);
  }
  return files.flat();
}

/** A file by any name, or a folder's manifests in order of name. */
export async function filesAt(path: string, recursive: boolean): Promise<string[]> {
  if (/^https?:\/\//.test(path))
    throw new ManifestError('URL', undefined, 'it is not fetched: pipe its content in, and give "-"');
  const found = await stat(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
  if (!found.isDirectory()) return [path];
  const files = await walk(path, recursive);
  if (files.length > 0) return files;
  const hint = recursive ? '' : '; -R reads the folders in it';
  throw new ManifestError(path, undefined, `this folder has no .yaml, .yml or .json file${hint}`);
}

/** Stops at the size limit, so an endless stream is refused too. */
export async function readBytes(file: string, stream: NodeJS.ReadableStream): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream) {
      const bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
      size += bytes.length;
      if (size > LIMITS.fileBytes)
        throw new ManifestError(file, undefined, `it is larger than ${LIMITS.fileBytes / 2 ** 20} MiB`);
      chunks.push(bytes);
    }
  } catch (error) {
    throw unreadable(file, error);
  }
  return Buffer.concat(chunks);
}
