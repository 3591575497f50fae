import type { ProxySession } from '../session/wire.js';
import { has, NotSignedIn } from './api.js';
import { messageOf } from './format.js';
import { liveEvents, type LiveEvent } from './live-events.js';

/** Why nobody is signed in. */
export type Ending = NotSignedIn['problem'] | 'signed-out' | 'signed-out-of-proxy';

interface Subscriber {
  /** `at` is when the event reached this browser. */
  event(event: LiveEvent, at: number): void;
  /** Another attempt follows. */
  interrupted(reason: string): void;
  /** None follows until someone signs in. */
  ended(ending: Ending, proxy: ProxySession | undefined): void;
  /** Someone has signed in, and the next snapshot says who. */
  signedIn(): void;
}

/** What the tab that has the stream tells the others. Each attempt to open it has a higher `turn`. */
type StreamNews = { readonly turn: number } & (
  | { readonly kind: 'opening' | 'receiving' | 'released' }
  | { readonly kind: 'event'; readonly event: LiveEvent; readonly at: number }
  | { readonly kind: 'failed'; readonly reason: string; readonly retryMs: number }
  | { readonly kind: 'refused'; readonly ending: Ending; readonly proxy: ProxySession | undefined }
);
type SessionNews = { readonly kind: 'signed-in' } | { readonly kind: 'ended'; readonly ending: Ending };
type News = StreamNews | SessionNews;

/** The server's heartbeats are 5 seconds apart. */
const SILENCE_MS = 15_000;
/** The tab that has the stream may be frozen, so another takes over before the silence would show. */
const TAKEOVER_MS = 10_000;
const SPREAD_MS = 2000;
const CHECK_MS = 500;
const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 15_000;
/** A proxy checks its session only when a request begins. */
const PROXY_RECHECK_MS = 60_000;
const SILENT = 'The operator has stopped answering.';

const isNews = (data: unknown): data is News => has(data, 'kind');

/** It goes by the wall clock, which alone runs on while a laptop sleeps. A clock that was set back counts too. */
const ageOf = (time: number): number => Math.abs(Date.now() - time);

/**
 * Follows the fleet over one stream for all tabs, since a browser opens only six HTTP/1.1 connections to an origin.
 * The tab that last opened the stream has it, and passes on what it hears. A new tab opens it afresh, so it gets a
 * snapshot and the server checks who is signed in. A lock would need HTTPS, and a shared worker a weaker CSP.
 */
export class Subscription {
  readonly #subscriber: Subscriber;
  readonly #tabs = new BroadcastChannel(`policy-propagator ${new URL('.', location.href).pathname}`);
  #turn = 0;
  /** This tab's last attempt, for as long as the turn is its own. */
  #attempt: AbortController | undefined;
  /** This tab acts if it hears nothing for this long. There is none while nobody is signed in. */
  #wait: { readonly from: number; readonly ms: number } | undefined;
  /** When the last event came, unless an interruption has been reported since. */
  #heardAt: number | undefined;
  #retryMs = FIRST_RETRY_MS;

  constructor(subscriber: Subscriber) {
    this.#subscriber = subscriber;
    this.#tabs.addEventListener('message', ({ data }: MessageEvent<unknown>) => {
      if (isNews(data)) this.#hear(data);
    });
    setInterval(() => this.#check(), CHECK_MS);
    // A hidden tab's timers are slowed, so it checks before it is seen again.
    document.addEventListener('visibilitychange', () => this.#check());
    addEventListener('online', () => this.recheck());
    addEventListener('pagehide', () => {
      if (this.#attempt) this.#tabs.postMessage({ kind: 'released', turn: this.#turn } satisfies News);
      this.#stop();
    });
  }

  /** Opens the stream in this tab, in place of any other. */
  open(): void {
    this.#attempt?.abort();
    const attempt = (this.#attempt = new AbortController());
    // The fraction keeps apart two tabs that open it in the same millisecond.
    this.#turn = Math.max(Date.now(), this.#turn + 1) + Math.random();
    this.#tabs.postMessage({ kind: 'opening', turn: this.#turn } satisfies News);
    this.#waitFor(SILENCE_MS);
    void this.#read(attempt.signal, this.#turn);
  }

  /** Has the server say again whether the viewer is signed in, unless it is known that nobody is. */
  recheck(): void {
    if (this.#wait) this.open();
  }

  /** Tells every tab, this one included. */
  tell(news: News): void {
    this.#tabs.postMessage(news);
    this.#hear(news);
  }

  async #read(signal: AbortSignal, turn: number): Promise<void> {
    const openedAt = Date.now();
    try {
      for await (const event of liveEvents(signal)) {
        // What was buffered before a sleep must not pass for new.
        this.#check();
        signal.throwIfAborted();
        this.tell(event ? { kind: 'event', turn, event, at: Date.now() } : { kind: 'receiving', turn });
        if (event?.proxy && ageOf(openedAt) >= PROXY_RECHECK_MS) this.open();
      }
      throw new Error('The operator closed the connection.');
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof NotSignedIn)
        this.tell({ kind: 'refused', turn, ending: error.problem, proxy: error.proxy });
      else this.#fail(messageOf(error));
    }
  }

  #fail(reason: string): void {
    this.#attempt?.abort();
    // Spread out, so that viewers do not all return at once after a restart.
    const retryMs = this.#retryMs * (1 + Math.random() / 2);
    this.tell({ kind: 'failed', turn: this.#turn, reason, retryMs });
  }

  #hear(news: News): void {
    if (news.kind === 'ended') this.#end(news.ending);
    else if (news.kind === 'signed-in') {
      this.#stop();
      this.#waitFor(SILENCE_MS);
      this.#subscriber.signedIn();
    } else if (news.kind === 'opening') this.#onOpening(news.turn);
    else if (news.turn === this.#turn && this.#wait) this.#follow(news);
  }

  #onOpening(turn: number): void {
    if (turn > this.#turn) {
      this.#attempt?.abort();
      [this.#turn, this.#attempt] = [turn, undefined];
      this.#waitFor(SILENCE_MS);
    } else if (this.#attempt) {
      // That tab has not heard of this turn, and needs a snapshot.
      this.open();
    }
  }

  #follow(news: StreamNews): void {
    if (news.kind === 'refused') this.#end(news.ending, news.proxy);
    else if (news.kind === 'released') this.#wait = { from: Date.now(), ms: Math.random() * SPREAD_MS };
    else if (news.kind === 'failed') {
      this.#retryMs = Math.min(this.#retryMs * 2, LAST_RETRY_MS);
      this.#waitFor(news.retryMs);
      this.#interrupt(news.reason);
    } else if (news.kind === 'event') {
      [this.#heardAt, this.#retryMs] = [news.at, FIRST_RETRY_MS];
      this.#waitFor(this.#attempt ? SILENCE_MS : TAKEOVER_MS - SPREAD_MS);
      this.#subscriber.event(news.event, news.at);
      // A tab that was frozen gets old news.
      this.#check();
    } else this.#waitFor(SILENCE_MS);
  }

  /** The other tabs wait longer than the one that has the turn, and each for a different time. */
  #waitFor(ms: number): void {
    this.#wait = { from: Date.now(), ms: this.#attempt ? ms : ms + SPREAD_MS * (1 + Math.random()) };
  }

  #check(): void {
    if (this.#heardAt !== undefined && ageOf(this.#heardAt) >= SILENCE_MS) this.#interrupt(SILENT);
    if (this.#wait === undefined || ageOf(this.#wait.from) < this.#wait.ms) return;
    if (this.#attempt?.signal.aborted === false) this.#fail(SILENT);
    else this.open();
  }

  #interrupt(reason: string): void {
    this.#heardAt = undefined;
    this.#subscriber.interrupted(reason);
  }

  #end(ending: Ending, proxy?: ProxySession): void {
    this.#stop();
    this.#subscriber.ended(ending, proxy);
  }

  /** What is still on its way from the last turn is ignored. */
  #stop(): void {
    this.#attempt?.abort();
    this.#attempt = this.#wait = this.#heardAt = undefined;
    this.#turn = 0;
  }
}
