import type { ProxySession } from '../session/wire.js';
import { onNotSignedIn, signIn, signOut, stopRequests } from './api.js';
import { Board } from './board.js';
import { byId, setText } from './dom.js';
import { messageOf } from './format.js';
import { Freshness } from './freshness.js';
import { forgetVisit, lastVisit, rememberVisit } from './last-visit.js';
import type { LiveEvent } from './live-events.js';
import { showFailure } from './notice.js';
import { isAtProxy, showScreen, showSignedOut, showWaiting } from './screens.js';
import { Subscription, type Ending } from './subscription.js';

const setSearch = (search: string): void => history.replaceState(null, '', location.pathname + search);

/** Takes a tab from signing in to signing out. A page only ever shows one viewer's data, and reloads for the next. */
export class Visit {
  readonly #freshness = new Freshness();
  readonly #subscription = new Subscription({
    event: (event, at) => this.#onEvent(event, at),
    interrupted: (reason) => this.#onInterrupted(reason),
    ended: (ending, proxy) => this.#onEnded(ending, proxy),
    signedIn: () => this.#onSignedIn(),
  });
  #viewer: { readonly user: string; readonly board: Board } | undefined;
  #proxy: ProxySession | undefined;
  #phase: 'connecting' | 'following' | 'ended' | 'reloading' = 'connecting';

  constructor() {
    // The refusal may be older than a sign-in in another tab, so the stream's own answer decides.
    onNotSignedIn(() => this.#subscription.recheck());
  }

  /** Goes on with whoever is signed in already. */
  resume(): void {
    this.#subscription.open();
  }

  async signIn(token: string): Promise<void> {
    if (this.#phase !== 'following') showWaiting();
    try {
      await signIn(token.trim());
    } catch (error) {
      if (this.#phase === 'following') showFailure(`The link did not sign you in. ${messageOf(error)}`);
      else {
        this.#phase = 'ended';
        showSignedOut(undefined, messageOf(error));
      }
      return;
    }
    this.#subscription.tell({ kind: 'signed-in' });
    this.#subscription.open();
  }

  async signOut(): Promise<void> {
    const url = this.#proxy?.signOutUrl;
    if (url !== undefined) {
      this.#subscription.tell({ kind: 'ended', ending: 'signed-out-of-proxy' });
      location.assign(url);
      return;
    }
    try {
      await signOut();
      this.#subscription.tell({ kind: 'ended', ending: 'signed-out' });
    } catch (error) {
      showFailure(`You are still signed in. ${messageOf(error)}`);
    }
  }

  /** The data leaves the screen at once, as the new page may be slow to come. */
  reload(): void {
    this.#phase = 'reloading';
    showWaiting();
    location.reload();
  }

  #onEvent({ message, staleMs, proxy }: LiveEvent, at: number): void {
    if (this.#phase === 'reloading') return;
    this.#proxy = proxy;
    if (message?.kind === 'snapshot') this.#admit(message.user);
    if (this.#phase !== 'following') return;
    this.#freshness.heard(at, staleMs);
    if (message) this.#viewer?.board.accept(message);
  }

  #admit(user: string): void {
    // A hub before Kubernetes 1.28 names no user, so there any sign-in may be someone else's.
    const isSame = user === this.#viewer?.user && (user !== '' || this.#phase === 'following');
    if (this.#viewer && (!isSame || this.#phase === 'ended')) {
      setSearch('');
      this.reload();
      return;
    }
    const last = lastVisit();
    forgetVisit();
    if (user !== '' && last?.user === user && location.search === '') setSearch(last.search);
    this.#phase = 'following';
    showScreen('board');
    setText(byId('user'), user);
    byId('sign-out').hidden = this.#proxy !== undefined && this.#proxy.signOutUrl === undefined;
    this.#viewer ??= { user, board: new Board() };
  }

  #onInterrupted(reason: string): void {
    if (this.#phase === 'following') this.#freshness.interrupted(reason);
    else if (this.#phase === 'connecting') showWaiting(`${reason} Trying again…`);
  }

  #onSignedIn(): void {
    if (this.#phase === 'reloading') return;
    this.#phase = 'connecting';
    showWaiting();
  }

  #onEnded(ending: Ending, proxy: ProxySession | undefined): void {
    if (this.#phase === 'ended' || this.#phase === 'reloading') return;
    this.#phase = 'ended';
    // A proxy would send a refused token again, so the viewer needs a way to end its session.
    this.#proxy = proxy;
    byId('sign-on-out').hidden = proxy?.signOutUrl === undefined;
    if (this.#viewer === undefined) {
      // The server cannot tell a first visit from one whose cookie is gone.
      const last = lastVisit()?.ending;
      showSignedOut(ending !== 'no-session' ? ending : last && !isAtProxy(last) ? last : undefined);
      return;
    }
    stopRequests();
    const wasAskedFor = ending === 'signed-out' || ending === 'signed-out-of-proxy';
    const place = wasAskedFor
      ? { user: '', search: '' }
      : { user: this.#viewer.user, search: location.search };
    rememberVisit({ ending, ...place });
    setSearch('');
    // A reload through a proxy could sign the viewer in again, so it waits until they ask for that.
    if (isAtProxy(ending)) showSignedOut(ending);
    else this.reload();
  }
}
