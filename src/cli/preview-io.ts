import { UserError } from '../api/errors.js';
import type { Omission } from '../inspect/source/manifests/manifest.js';
import { checkNames } from '../inspect/source/manifests/names.js';
import { isPolicy } from '../inspect/source/manifests/objects.js';
import { readManifests, type Manifest, type ReadOptions } from '../inspect/source/manifests/read.js';
import type { InputFlags } from './input-flags.js';
import { NO_POLICY, notesOn } from './input-notes.js';
import { paint, plainText } from './terminal.js';

interface ReadFilesOptions extends Pick<ReadOptions, 'readsEveryFile'> {
  /** Set it to false where input without a policy is usual, or is refused in the command's own words. */
  readonly expectsPolicy?: boolean;
}

/** `undefined` without `-f` and `-k`. It says on standard error what it passed over. */
export async function readFiles(
  { filename, ...flags }: InputFlags,
  { expectsPolicy = true, readsEveryFile }: ReadFilesOptions = {},
): Promise<Manifest[] | undefined> {
  if (!filename && !flags.kustomize) return undefined;
  const omissions: Omission[] = [];
  const manifests = await readManifests(filename ?? [], {
    ...flags,
    readsEveryFile,
    onOmitted: (omission) => omissions.push(omission),
  });
  for (const note of notesOn(omissions)) tell('note', note);
  if (manifests.length === 0) throw new UserError('The files hold no objects.');
  if (expectsPolicy && !manifests.some(isPolicy)) tell('note', NO_POLICY);
  manifests.forEach(checkNames);
  return manifests;
}

export function tell(level: 'note' | 'error', text: string): void {
  const lead = paint(level === 'note' ? 'yellow' : 'red', `${level}:`, process.stderr);
  process.stderr.write(`${lead} ${plainText(text)}\n`);
}

/** Escapes what JSON leaves raw and a terminal would act on. */
export function escapeControls(json: string): string {
  return json.replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
