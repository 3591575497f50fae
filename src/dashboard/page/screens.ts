import { byId, setText } from './dom.js';
import { clearFailure, showConnectionProblem } from './notice.js';
import type { Ending } from './subscription.js';

const SCREENS = ['waiting', 'sign-in', 'sign-on', 'board'] as const;

/** What to say, and whether the way back in is the form or the proxy. */
const ENDINGS: Readonly<Record<Ending, readonly [screen: 'sign-in' | 'sign-on', message: string]>> = {
  'no-session': ['sign-in', 'Your sign-in has expired. Sign in again.'],
  'token-refused': ['sign-in', 'Your token has expired or was revoked. Sign in with a new one.'],
  'signed-out': ['sign-in', 'You have signed out.'],
  'signed-out-of-proxy': ['sign-on', 'You have signed out.'],
  'proxy-session-ended': ['sign-on', 'Your single sign-on session has ended.'],
  'proxy-token-refused': [
    'sign-on',
    'The hub does not accept the token from your single sign-on. It may have expired. If signing in again does not help, ask an administrator whether the hub trusts its issuer.',
  ],
};

export const isEnding = (text: string | null): text is Ending =>
  text !== null && Object.hasOwn(ENDINGS, text);
export const isAtProxy = (ending: Ending): boolean => ENDINGS[ending][0] === 'sign-on';

export function showScreen(name: (typeof SCREENS)[number]): void {
  for (const id of SCREENS) byId(id).hidden = id !== name;
  byId('account').hidden = name !== 'board';
  if (name === 'board') return;
  showConnectionProblem('');
  clearFailure();
  if (name === 'sign-in') byId('token').focus();
}

export function showWaiting(reason = 'Connecting…'): void {
  showScreen('waiting');
  setText(byId('waiting-reason'), reason);
}

/** Without an ending, nobody had been signed in. */
export function showSignedOut(ending: Ending | undefined, problem = ''): void {
  const [screen, message] = ending ? ENDINGS[ending] : (['sign-in', ''] as const);
  showScreen(screen);
  setText(byId(`${screen}-reason`), message);
  setText(byId('sign-in-problem'), problem);
}
