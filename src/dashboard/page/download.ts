import { request } from './api.js';
import { el } from './dom.js';
import { messageOf } from './format.js';
import { clearFailure, showFailure } from './notice.js';
import { onPlainClick } from './tabs.js';

/** A browser may read the address only once the viewer has chosen a folder. */
const KEEP_FILE_MS = 60_000;

/** From a `Content-Disposition` header. `undefined` unless that names an attachment. */
function fileNameOf(disposition: string): string | undefined {
  if (!/^attachment\s*;/i.test(disposition)) return undefined;
  const encoded = /;\s*filename\*=UTF-8'[^']*'([^;\s]+)/i.exec(disposition)?.[1];
  if (encoded !== undefined) return decodeURIComponent(encoded);
  const [, quoted, bare] = /;\s*filename=(?:"((?:[^"\\]|\\.)+)"|([^;\s"]+))/i.exec(disposition) ?? [];
  return quoted?.replace(/\\(.)/g, '$1') ?? bare;
}

function save(file: Blob, name: string): void {
  const href = URL.createObjectURL(file);
  el('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
}

/**
 * Saves the answer once all of it has arrived, under the name that its `Content-Disposition: attachment` gives.
 * It never rejects: a failure saves nothing, and is shown in the page's notice.
 */
export async function download(url: string): Promise<void> {
  clearFailure();
  try {
    const response = await request(url, {});
    const file = await response.blob();
    const name = fileNameOf(response.headers.get('content-disposition') ?? '');
    if (name === undefined) throw new Error('The answer was not a file.');
    save(file, name);
  } catch (error) {
    // `blob` hides the reason that a body broke off.
    const reason = error instanceof TypeError ? 'The file did not arrive whole.' : messageOf(error);
    showFailure(`The download failed, and nothing was saved. ${reason}`);
  }
}

/** Makes a link `download` its address of the moment. It is busy, and ignores clicks, until that is done. */
export function downloadOnClick(link: HTMLAnchorElement): void {
  onPlainClick(link, () => {
    if (link.ariaBusy === 'true') return;
    link.ariaBusy = 'true';
    void download(link.href).then(() => (link.ariaBusy = null));
  });
}
