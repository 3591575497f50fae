import { ManifestError, type Position } from './manifest.js';

/** The text of one file. */
export class Source {
  #lineStarts: number[] | undefined;

  constructor(
    readonly file: string,
    readonly text: string,
  ) {}

  positionOf(offset: number): Position {
    const starts = (this.#lineStarts ??= [
      0,
      ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1),
    ]);
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (starts[low] ?? 0) + 1 };
  }

  errorAt(offset: number, reason: string): ManifestError {
    return new ManifestError(this.file, this.positionOf(offset), reason);
  }
}

function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}

/** The text as far as it can be made out, also of a file that `decodeSource` refuses. */
export function textOf(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes).replace(/\r\n?/g, '\n');
}

/** UTF-8, or UTF-16 with a byte-order mark. Every kind of line end becomes a line feed. */
export function decodeSource(file: string, bytes: Uint8Array): Source {
  const encoding = encodingOf(bytes);
  const source = new Source(file, textOf(bytes));
  const advice = 'save it as UTF-8, or as UTF-16 with a byte-order mark';
  try {
    new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw source.errorAt(
      source.text.indexOf('\ufffd'),
      `it is not valid ${encoding.toUpperCase()}: ${advice}`,
    );
  }
  const control = source.text.search(/[^\t\n\x20-\uffff]/);
  if (control < 0) return source;
  if (source.text[control] === '\0') throw source.errorAt(control, `it has a NUL character: ${advice}`);
  throw source.errorAt(control, 'it has a control character: write it as an escape, in double quotes');
}
