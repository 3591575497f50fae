import type { FastifyRequest } from 'fastify';
import type { TokenReviewer } from '../kube/token-reviewer.js';
import { reviewAccess, type Access } from './access.js';
import type { LiveMatrix } from './fleet/live-matrix.js';
import type { ProxySignOn } from './session/proxy-sign-on.js';
import type { Session, Sessions } from './session/sessions.js';
import type { DashboardSetting } from './setting.js';
import { Slots } from './slots.js';

/** What every group of routes is given. */
export interface RouteParts {
  readonly setting: DashboardSetting;
  readonly fleet: LiveMatrix;
  readonly reviewer: TokenReviewer;
  readonly viewers: Viewers;
}

/** Tells who a request is from and what they may see, and limits how much each has going at once. */
export class Viewers {
  readonly #sessions: Sessions;
  readonly #proxy: ProxySignOn;
  readonly #reviewer: TokenReviewer;
  readonly #fleet: LiveMatrix;
  readonly #slots = {
    stream: new Slots({ all: 100, each: 20 }),
    request: new Slots({ all: 32, each: 8 }),
    // A download holds its slot at the viewer's pace.
    download: new Slots({ all: 8, each: 2 }),
  };

  constructor(sessions: Sessions, proxy: ProxySignOn, reviewer: TokenReviewer, fleet: LiveMatrix) {
    this.#sessions = sessions;
    this.#proxy = proxy;
    this.#reviewer = reviewer;
    this.#fleet = fleet;
  }

  /** It rejects if the viewer is not signed in, or if there is no free slot of that kind. */
  async serve<T>(
    kind: 'stream' | 'request' | 'download',
    request: FastifyRequest,
    work: (session: Session) => Promise<T>,
  ): Promise<T> {
    // A cookie that an earlier viewer left behind must not outrank whom the proxy has signed in.
    const token = this.#proxy.tokenIn(request.headers);
    const session =
      token === undefined ? await this.#sessions.open(request.headers.cookie) : { token, expires: Infinity };
    return this.#slots[kind].hold(session.token, () => work(session));
  }

  accessOf({ token }: Session): Promise<Access> {
    return reviewAccess(this.#reviewer, token, this.#fleet.namespaces());
  }
}
