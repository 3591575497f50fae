import { UserError } from '../api/errors.js';
import { readManifests, type Manifest } from '../manifests/read.js';
import type { PreviewFlags } from './preview-flags.js';
import { paint, plainText } from './terminal.js';

/** `undefined` without `-f`. */
export async function readFiles({ filename, recursive }: PreviewFlags): Promise<Manifest[] | undefined> {
  if (!filename) return undefined;
  const manifests = await readManifests(filename, { recursive });
  if (manifests.length === 0) throw new UserError('The files hold no objects.');
  return manifests;
}

export function tell(level: 'note' | 'error', text: string): void {
  const lead = paint(level === 'note' ? 'yellow' : 'red', `${level}:`, process.stderr);
  process.stderr.write(`${lead} ${plainText(text)}\n`);
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

const NAMES_SHOWN = 8;

export function someOf(names: readonly string[]): string {
  const rest = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** Escapes what JSON leaves raw and a terminal would act on. */
export function escapeControls(json: string): string {
  return json.replace(
    /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
