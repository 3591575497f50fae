import type { Dirent } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf } from '../../../api/errors.js';
import type { Exclusions } from './exclusions.js';
import { LIMITS, ManifestError, type Omission, type OnOmitted } from './manifest.js';
import { KUSTOMIZATION_FILES } from './objects.js';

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

export interface WalkOptions {
  readonly recursive: boolean;
  readonly exclusions: Exclusions;
  readonly onOmitted: OnOmitted;
}

export interface FoundFile {
  readonly file: string;
  /** The user named the file itself, and not just a folder that holds it. */
  readonly named: boolean;
}

function isCandidate(entry: Dirent): boolean {
  const hasName = EXTENSIONS.test(entry.name) || KUSTOMIZATION_FILES.includes(entry.name);
  return hasName && (entry.isFile() || entry.isSymbolicLink());
}

/** Links to folders are not followed, so no loop of them can hold it. */
async function walk(root: string, folder: string, options: WalkOptions): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
    throw unreadable(folder, error);
  });
  const files: string[][] = [];
  for (const entry of entries.sort((left, right) => (left.name < right.name ? -1 : 1))) {
    const [path, isInner] = [join(folder, entry.name), entry.isDirectory()];
    if (isInner ? entry.name === '.git' : !isCandidate(entry)) continue;
    if (options.exclusions.covers(root, path, isInner)) options.onOmitted({ kind: 'excluded', path });
    else if (!isInner) files.push([path]);
    else if (options.recursive) files.push(await walk(root, path, options));
    else options.onOmitted({ kind: 'inner-folder', path });
  }
  return files.flat();
}

/** Throws for a URL, and for a path that leads nowhere. */
export async function isFolder(path: string): Promise<boolean> {
  if (/^https?:\/\//.test(path))
    throw new ManifestError('URL', undefined, 'it is not fetched: pipe its content in, and give "-"');
  const found = await stat(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
  return found.isDirectory();
}

/** A file by any name, or a folder's YAML and JSON files in order of name. */
export async function filesAt(path: string, options: WalkOptions): Promise<FoundFile[]> {
  if (!(await isFolder(path))) {
    if (!options.exclusions.covers(dirname(path), path, false)) return [{ file: path, named: true }];
    options.onOmitted({ kind: 'excluded', path });
    return [];
  }
  const omitted = new Set<Omission['kind']>();
  const onOmitted: OnOmitted = (omission) => {
    omitted.add(omission.kind);
    options.onOmitted(omission);
  };
  const files = await walk(path, path, { ...options, onOmitted });
  if (files.length > 0 || omitted.has('excluded')) return files.map((file) => ({ file, named: false }));
  const hint = options.recursive ? '' : '; -R reads the folders in it';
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
