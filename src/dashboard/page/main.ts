import { byId, typed } from './dom.js';
import { downloadOnClick } from './download.js';
import { Visit } from './visit.js';

/** Takes a link's token out of the address, and so out of the tab's history. */
function takeToken(): string | undefined {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return undefined;
  history.replaceState(null, '', location.pathname + location.search);
  return token;
}

const visit = new Visit();

byId('sign-in-form').addEventListener('submit', (event) => {
  event.preventDefault();
  const input = typed('token', HTMLInputElement);
  void visit.signIn(input.value);
  input.value = '';
});
for (const id of ['sign-out', 'sign-on-out']) byId(id).addEventListener('click', () => void visit.signOut());
byId('sign-on-again').addEventListener('click', () => location.reload());
downloadOnClick(typed('export', HTMLAnchorElement));
// A link that is pasted into an open tab loads no page.
addEventListener('hashchange', () => {
  const token = takeToken();
  if (token !== undefined) void visit.signIn(token);
});
// A page that the back button restores has missed any sign-out since it was left.
addEventListener('pageshow', ({ persisted }) => {
  if (persisted) visit.reload();
});

const token = takeToken();
if (token === undefined) visit.resume();
else void visit.signIn(token);
