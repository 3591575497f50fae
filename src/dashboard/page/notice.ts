import { byId, el, fill } from './dom.js';

/** A failure's line outlasts a reconnection, and the reverse. */
const lines = new Map<'connection' | 'failure', HTMLElement>();

function draw(): void {
  fill(byId('notice'), lines.get('connection'), lines.get('failure'));
}

/** Says why the data is not current. An empty text takes the line away. */
export function showConnectionProblem(text: string): void {
  // A screen reader would announce the same line again.
  if (text === (lines.get('connection')?.textContent ?? '')) return;
  if (text === '') lines.delete('connection');
  else lines.set('connection', el('p', { 'data-tone': 'warn' }, text));
  draw();
}

/** Says that something the viewer asked for has failed, until they dismiss it or try again. */
export function showFailure(text: string): void {
  const dismiss = el('button', { type: 'button' }, 'Dismiss');
  dismiss.addEventListener('click', clearFailure);
  lines.set('failure', el('p', { 'data-tone': 'bad' }, el('span', {}, text), dismiss));
  draw();
}

export function clearFailure(): void {
  if (lines.delete('failure')) draw();
}
