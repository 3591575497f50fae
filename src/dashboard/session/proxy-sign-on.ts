import type { IncomingHttpHeaders } from 'node:http';
import { bearerToken } from '../../kube/token-reviewer.js';
import type { DashboardOptions } from '../options.js';

/** Takes the viewer's token from an authenticating proxy. The hub checks that token, so the proxy needs no trust. */
export class ProxySignOn {
  readonly #options: Pick<DashboardOptions, 'tokenHeader' | 'signOutUrl'>;

  constructor(options: Pick<DashboardOptions, 'tokenHeader' | 'signOutUrl'>) {
    this.#options = options;
  }

  tokenIn(headers: IncomingHttpHeaders): string | undefined {
    const { tokenHeader = 'authorization' } = this.#options;
    if (tokenHeader === 'none') return undefined;
    const value = headers[tokenHeader];
    if (typeof value !== 'string') return undefined;
    return bearerToken(tokenHeader === 'authorization' ? value : `Bearer ${value}`);
  }

  /** The headers that tell the page that a proxy signed this request in, and where to sign out. */
  answerHeaders(headers: IncomingHttpHeaders): Record<string, string> {
    if (this.tokenIn(headers) === undefined) return {};
    const { signOutUrl } = this.#options;
    return { 'x-signed-in-by': 'proxy', ...(signOutUrl !== undefined && { 'x-sign-out-url': signOutUrl }) };
  }
}
