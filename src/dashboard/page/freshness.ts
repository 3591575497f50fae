import { badge, byId, fill } from './dom.js';
import { showConnectionProblem } from './notice.js';
import type { Look } from './states.js';

const LIVE: Look = { label: 'Live', glyph: '●', tone: 'good' };
const RECONNECTING: Look = { label: 'Reconnecting', glyph: '↻', tone: 'warn' };
const STALE: Look = { label: 'Stale', glyph: '!', tone: 'warn' };
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** Shows whether the board is current, and if not, why and since when. */
export class Freshness {
  #look: Look | undefined;
  #currentAt = 0;

  /** `staleMs` is for how long the operator had not been following the hub at that time. */
  heard(at: number, staleMs: number | undefined): void {
    // Each heartbeat would move the time by its rounding.
    if (staleMs === undefined || this.#look !== STALE) this.#currentAt = at - (staleMs ?? 0);
    if (staleMs === undefined) this.#show(LIVE);
    else this.#show(STALE, 'The operator cannot follow the hub.');
  }

  interrupted(reason: string): void {
    this.#show(RECONNECTING, reason);
  }

  #show(look: Look, reason?: string): void {
    if (look !== this.#look) fill(byId('connection'), badge(look));
    this.#look = look;
    byId('board').classList.toggle('stale', look !== LIVE);
    const since = `Not updated since ${TIME.format(this.#currentAt)}.`;
    showConnectionProblem(reason === undefined ? '' : `${reason} What you see may be out of date. ${since}`);
  }
}
