import { signIn, signOut } from './api.js';
import { Board } from './board.js';
import { badge, byId, fill, setText, typed } from './dom.js';
import { messageOf } from './format.js';
import type { Look } from './states.js';
import { subscribe } from './subscription.js';

const LIVE: Look = { label: 'Live', glyph: '●', tone: 'good' };
const RECONNECTING: Look = { label: 'Reconnecting', glyph: '↻', tone: 'warn' };

function showScreen(name: 'waiting' | 'sign-in' | 'board'): void {
  for (const id of ['waiting', 'sign-in', 'board']) byId(id).hidden = id !== name;
  byId('account').hidden = name !== 'board';
}

function askForToken(problem = ''): void {
  showScreen('sign-in');
  setText(byId('sign-in-problem'), problem);
  byId('token').focus();
}

function follow(): Promise<void> {
  let board: Board | undefined;
  showScreen('waiting');
  return subscribe({
    message(message) {
      if (message.kind === 'snapshot') {
        showScreen('board');
        setText(byId('user'), message.user);
        setText(byId('notice'), '');
        fill(byId('connection'), badge(LIVE));
      }
      (board ??= new Board()).accept(message);
    },
    interrupted(reason) {
      fill(byId('connection'), badge(RECONNECTING));
      if (board) setText(byId('notice'), `${reason} What you see may be out of date.`);
      else setText(byId('waiting-reason'), `${reason} Trying again…`);
    },
    signedOut() {
      // A new page holds nothing of the last viewer's.
      if (board) location.reload();
      else askForToken();
    },
  });
}

/** Takes a link's token out of the address, and so out of the tab's history. */
function takeToken(): string | undefined {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return undefined;
  history.replaceState(null, '', location.pathname + location.search);
  return token;
}

async function enter(token: string | undefined): Promise<void> {
  showScreen('waiting');
  try {
    if (token !== undefined) await signIn(token.trim());
  } catch (error) {
    askForToken(messageOf(error));
    return;
  }
  await follow();
}

function restartAfter(action: Promise<void>, failure: string): void {
  action.then(
    () => location.reload(),
    (error: unknown) => {
      setText(byId(byId('board').hidden ? 'sign-in-problem' : 'notice'), `${failure} ${messageOf(error)}`);
    },
  );
}

byId('sign-in-form').addEventListener('submit', (event) => {
  event.preventDefault();
  const input = typed('token', HTMLInputElement);
  void enter(input.value);
  input.value = '';
});
byId('sign-out').addEventListener('click', () => restartAfter(signOut(), 'You are still signed in.'));
// A link that is pasted into an open tab loads no page.
addEventListener('hashchange', () => {
  const token = takeToken();
  if (token !== undefined) restartAfter(signIn(token), 'The link did not sign you in.');
});
void enter(takeToken());
