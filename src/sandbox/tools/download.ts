import { EnvHttpProxyAgent, fetch } from 'undici';
import { messageOf } from '../../api/errors.js';

export interface DownloadOptions {
  /** Read for the usual proxy variables. */
  readonly env: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal;
}

/** Follows redirects, and returns the whole body. */
export async function download(url: string, { env, signal }: DownloadOptions): Promise<Buffer> {
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? '',
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? '',
    noProxy: env.no_proxy ?? env.NO_PROXY ?? '',
    headersTimeout: 60_000,
    bodyTimeout: 60_000,
  });
  try {
    const response = await fetch(url, { dispatcher, signal });
    if (!response.ok) throw new Error(`HTTP status ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (cause) {
    throw new Error(`could not download ${url}: ${rootMessage(cause)}`, { cause });
  } finally {
    await dispatcher.destroy();
  }
}

/** `fetch` says only "fetch failed", and keeps the reason in `cause`. */
function rootMessage(error: unknown): string {
  return error instanceof Error && error.cause ? rootMessage(error.cause) : messageOf(error);
}
