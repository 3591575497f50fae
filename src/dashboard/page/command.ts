import { el, setText } from './dom.js';

const FEEDBACK_MS = 2500;

/** The text stays selected, so that the viewer can copy it by hand if the browser refuses. */
function copyBySelecting(node: HTMLElement): boolean {
  getSelection()?.selectAllChildren(node);
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- Over plain HTTP there is no other way to copy.
  return document.execCommand('copy');
}

async function copy(command: string, node: HTMLElement): Promise<boolean> {
  // Browsers give the Clipboard API only to pages from HTTPS or localhost.
  if (!('clipboard' in navigator)) return copyBySelecting(node);
  return navigator.clipboard.writeText(command).then(
    () => true,
    () => copyBySelecting(node),
  );
}

/** Shows a shell command, whose words are already quoted, with a button that copies it. */
export function commandToCopy(command: string): HTMLElement {
  const text = el('code', {}, command);
  const label = el('span', { 'aria-live': 'polite' }, 'Copy');
  const button = el('button', { type: 'button', 'aria-description': command }, label);
  let reset: number | undefined;
  button.addEventListener('click', () => {
    void copy(command, text).then((isCopied) => {
      setText(label, isCopied ? 'Copied' : 'Selected');
      clearTimeout(reset);
      reset = setTimeout(() => setText(label, 'Copy'), FEEDBACK_MS);
    });
  });
  return el('div', { class: 'command' }, text, button);
}
