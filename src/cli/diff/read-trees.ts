import { readdir } from 'node:fs/promises';
import { basename } from 'node:path';
import { codeOf, UserError } from '../../api/errors.js';
import type { Omission } from '../../inspect/source/manifests/manifest.js';
import { checkNames } from '../../inspect/source/manifests/names.js';
import { isPolicy, KUSTOMIZATION_FILES } from '../../inspect/source/manifests/objects.js';
import { readManifests, type Manifest } from '../../inspect/source/manifests/read.js';
import type { InputFlags } from '../input-flags.js';
import { NO_POLICY, notesOn } from '../input-notes.js';
import { plainText } from '../terminal.js';

interface Tree {
  readonly manifests: readonly Manifest[];
  readonly notes: readonly string[];
}

export interface ReadTrees {
  readonly base: readonly Manifest[];
  readonly head: readonly Manifest[];
  /** What was passed over, or taken to be empty. */
  readonly notes: readonly string[];
}

/** Git keeps no empty folder, so the side before the first policy or after the last one may not exist at all. */
async function whyEmpty(path: string): Promise<string | undefined> {
  if (path === '-' || /^https?:\/\//.test(path)) return undefined;
  try {
    const names = await readdir(path, { recursive: true });
    const isInput = (name: string): boolean =>
      /\.(?:ya?ml|json)$/.test(name) || KUSTOMIZATION_FILES.includes(basename(name));
    return names.some(isInput) ? undefined : 'has no YAML or JSON file';
  } catch (error) {
    // The reader takes a file, and words any other failure.
    return codeOf(error) === 'ENOENT' ? 'does not exist' : undefined;
  }
}

async function isKustomization(path: string): Promise<boolean> {
  const names = await readdir(path).catch((): string[] => []);
  return KUSTOMIZATION_FILES.some((name) => names.includes(name));
}

async function readTree({ filename = [], kustomize = [], ...flags }: InputFlags): Promise<Tree> {
  const empty = new Map<string, string>();
  for (const path of [...filename, ...kustomize]) {
    const reason = await whyEmpty(path);
    if (reason) empty.set(path, `${path} ${reason}, so it counts as empty`);
  }
  const omissions: Omission[] = [];
  const manifests = await readManifests(
    filename.filter((path) => !empty.has(path)),
    {
      ...flags,
      kustomize: kustomize.filter((path) => !empty.has(path)),
      onOmitted: (omission) => omissions.push(omission),
    },
  );
  manifests.forEach(checkNames);
  return { manifests, notes: [...empty.values(), ...notesOn(omissions)] };
}

/** Reads both sides with the same flags. Under `-k`, each path of the base that has a kustomization is built. */
export async function readTrees(paths: readonly string[], flags: InputFlags): Promise<ReadTrees> {
  if (!flags.filename && !flags.kustomize)
    throw new UserError('Name the files to compare with --base, by -f or -k.');
  if (paths.includes('-') && flags.filename?.includes('-'))
    throw new UserError('Only one of --base and -f can read standard input.');
  const kustomize: string[] = [];
  for (const path of paths) if (flags.kustomize && (await isKustomization(path))) kustomize.push(path);
  const filename = paths.filter((path) => !kustomize.includes(path));
  const base = await readTree({ ...flags, filename, kustomize });
  const head = await readTree(flags);

  const isUnbuilt = !flags.filename && filename.length > 0 && base.manifests.length > 0;
  const notes = [
    ...(isUnbuilt
      ? [`the base has no kustomization at ${filename.join(', ')}, so that was read as with -f`]
      : []),
    ...base.notes.map((note) => `in the base, ${note}`),
    ...head.notes,
  ];
  const all = [...base.manifests, ...head.manifests];
  if (all.length === 0)
    throw new UserError(
      `Neither the base nor the files hold an object${notes.map((note) => `; ${plainText(note)}`).join('')}.`,
    );
  return {
    base: base.manifests,
    head: head.manifests,
    notes: all.some(isPolicy) ? notes : [...notes, NO_POLICY],
  };
}
