import { codeOf, messageOf, UserError } from '../api/errors.js';
import { printable } from '../api/printable.js';
import { isTerminal, paint, type Stream, type Style } from '../runtime/terminal-text.js';

export { paint, table, type Style } from '../runtime/terminal-text.js';

const LONG_WORK_MS = 700;
const REDRAW_MS = 100;
const DIFF_STYLES: Readonly<Record<string, Style>> = { '+': 'green', '-': 'red', '@': 'cyan' };
const CLEAR_LINE = '\r\u001b[2K';

interface Progress {
  update(text: string): void;
  /** Clears the line. Call it before printing, and in a `finally`. */
  done(): void;
}

/** One line of a user's or a cluster's text, with control and bidirectional characters escaped. */
export function plainText(text: string): string {
  return printable(text);
}

/** As `plainText`, for a document whose line breaks are its own. */
export function plainLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

/** One line of a unified diff, escaped and in its colour. */
export function paintDiffLine(line: string): string {
  const style = DIFF_STYLES[line.charAt(0)];
  return style ? paint(style, plainText(line)) : plainText(line);
}

/** A line on a terminal that appears once the work has proved long. */
export function progress(label: string, stream: Stream = process.stderr): Progress {
  let text = label;
  let shown = false;
  let due = isTerminal(stream) ? performance.now() + LONG_WORK_MS : Infinity;
  const draw = (): void => {
    if (performance.now() < due) return;
    due = performance.now() + REDRAW_MS;
    shown = true;
    stream.write(CLEAR_LINE + plainText(text).slice(0, (stream.columns || 80) - 1));
  };
  const timer = setInterval(draw, REDRAW_MS).unref();
  return {
    // It also draws, since work that never yields keeps the timer from running.
    update(next) {
      text = next;
      draw();
    },
    done() {
      clearInterval(timer);
      if (shown) stream.write(CLEAR_LINE);
      shown = false;
      due = Infinity;
    },
  };
}

let readerLeft = false;

function ignore(): void {
  // The write's callback gets the same error.
}

/**
 * Writes `text` as it is to standard output, and resolves once it has been taken.
 * Resolves to false when the reader has left, as `head` does, so that the caller may stop early.
 */
export async function print(text: string): Promise<boolean> {
  if (readerLeft) return false;
  if (!process.stdout.listeners('error').includes(ignore)) process.stdout.on('error', ignore);
  const failure = await new Promise<Error | null | undefined>((resolve) =>
    process.stdout.write(text, resolve),
  );
  if (!failure) return true;
  if (codeOf(failure) !== 'EPIPE') throw new UserError(`Cannot write the output: ${messageOf(failure)}`);
  readerLeft = true;
  return false;
}
