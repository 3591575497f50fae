import { UserError } from '../api/errors.js';
import { checkNames } from '../inspect/source/manifests/names.js';
import { readManifests, type Manifest } from '../inspect/source/manifests/read.js';
import type { InputFlags } from './input-flags.js';
import { paint, plainText } from './terminal.js';

/** `undefined` without `-f`. */
export async function readFiles({ filename, recursive }: InputFlags): Promise<Manifest[] | undefined> {
  if (!filename) return undefined;
  const manifests = await readManifests(filename, { recursive });
  if (manifests.length === 0) throw new UserError('The files hold no objects.');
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
