import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { isFolder, readBytes } from '../source/manifests/files.js';
import { ManifestError, type Manifest, type Omission } from '../source/manifests/manifest.js';
import { readManifests } from '../source/manifests/read.js';
import { textOf } from '../source/manifests/source.js';
import { isMeantAsTest } from './spec.js';

export interface FoundTests {
  readonly tests: readonly Manifest[];
  /** What `exclude` left out, and its patterns that matched nothing. */
  readonly omissions: readonly Omission[];
  /** The files in folders that cannot be read as objects, and that show no sign of being tests. */
  readonly unreadable: readonly string[];
}

async function mayHoldTest(file: string): Promise<boolean> {
  const bytes = await readBytes(file, createReadStream(file));
  // UTF-16 without a byte-order mark has a NUL beside each letter.
  return /\bkind\W*policy-?test|^\s*expect:/im.test(textOf(bytes).replaceAll('\0', ''));
}

/** The PolicyTests in files, in folders at any depth, and on standard input. Each path must have one. */
export async function findTests(paths: readonly string[], exclude: readonly string[]): Promise<FoundTests> {
  const tests = new Map<string, Manifest>();
  const omissions: Omission[] = [];
  const unreadable: string[] = [];
  const distinct = new Set(paths);
  for (const path of distinct) {
    const refused: ManifestError[] = [];
    const manifests = await readManifests([path], {
      recursive: true,
      exclude,
      onRefused: (error) => refused.push(error),
      onOmitted: (omission) => omissions.push(omission),
    });
    for (const error of refused) {
      if (path === '-' || !(await isFolder(path)) || (await mayHoldTest(error.file))) throw error;
      unreadable.push(error.file);
    }
    const found = manifests.filter(({ object }) => isMeantAsTest(object));
    if (found.length === 0) throw new ManifestError(path, undefined, 'there is no PolicyTest here');
    for (const test of found) tests.set(JSON.stringify([resolve(test.file), test.locate([])]), test);
  }
  const isUnusedEverywhere = (pattern: string): boolean =>
    omissions.filter(({ kind, path }) => kind === 'unused-pattern' && path === pattern).length >=
    distinct.size;
  return {
    tests: [...tests.values()],
    omissions: omissions.filter(
      ({ kind, path }) => kind === 'excluded' || (kind === 'unused-pattern' && isUnusedEverywhere(path)),
    ),
    unreadable,
  };
}
