import type { Bytes } from '../values/bytes.js';
import type { Cursor } from './cursor.js';

export const CORE_PREFIX = 'tag:yaml.org,2002:';

const NAME = /[\w-]*/y;
const HANDLE = /!(?:[\w-]*!)?/y;
const URI = /[\w;/?:@&=+$,.!~*'()[\]%-]*/y;

/** The name after `&` or `*`. */
export function scanAnchorName(cursor: Cursor): Bytes {
  cursor.offset++;
  const name = cursor.take(NAME);
  if (name !== '' && (cursor.atSeparator() || '?:,]}%@`'.includes(cursor.peek()))) return name;
  throw cursor.error('did not find expected alphabetic or numeric character');
}

function takeUri(cursor: Cursor, required: boolean): Bytes {
  const uri = cursor.take(URI);
  if (required && uri === '') throw cursor.error('did not find expected tag URI');
  cursor.budget.step(uri.length);
  try {
    return decodeURIComponent(uri);
  } catch {
    throw cursor.error('did not find URI escaped octet');
  }
}

/** Reads tags, and the directives that say what their handles stand for. */
export class TagScanner {
  readonly #prefixes = new Map<Bytes, Bytes>();
  readonly #cursor: Cursor;
  #hasVersion = false;

  constructor(cursor: Cursor) {
    this.#cursor = cursor;
  }

  /** The tag in full. */
  scanTag(): Bytes {
    const cursor = this.#cursor;
    const tag = cursor.peek(1) === '<' ? this.#takeVerbatim() : this.#takeShorthand();
    if (!cursor.atSeparator()) throw cursor.error('did not find expected whitespace or line break');
    return tag;
  }

  scanDirective(): void {
    const cursor = this.#cursor;
    if (cursor.take(/%YAML[ \t]+/y) !== '') {
      if (cursor.take(/0?1\.0?1/y) === '') throw cursor.error('found incompatible YAML document');
      if (this.#hasVersion) throw cursor.error('found duplicate %YAML directive');
      this.#hasVersion = true;
    } else if (cursor.take(/%TAG[ \t]+/y) !== '') {
      const handle = cursor.take(HANDLE);
      if (handle === '' || cursor.takeBlanks() === '') throw cursor.error("did not find expected '!'");
      if (this.#prefixes.has(handle)) throw cursor.error('found duplicate %TAG directive');
      this.#prefixes.set(handle, takeUri(cursor, true));
    } else {
      cursor.offset++;
      if (cursor.take(NAME) === '') throw cursor.error('could not find expected directive name');
      if (!cursor.atSeparator()) throw cursor.error('found unexpected non-alphabetical character');
      throw cursor.error('found unknown directive name');
    }
    cursor.takeBlanks();
    if (cursor.peek() === '#') cursor.takeRestOfLine();
    if (!cursor.atLineEnd()) throw cursor.error('did not find expected comment or line break');
  }

  #takeVerbatim(): Bytes {
    const cursor = this.#cursor;
    cursor.offset += 2;
    const tag = takeUri(cursor, true);
    if (cursor.take(/>/y) === '') throw cursor.error("did not find the expected '>'");
    return tag;
  }

  #takeShorthand(): Bytes {
    const handle = this.#cursor.take(HANDLE);
    const suffix = takeUri(this.#cursor, handle !== '!');
    if (suffix === '') return handle;
    const prefix = this.#prefixes.get(handle) ?? (handle === '!!' ? CORE_PREFIX : handle);
    if (prefix === handle && handle !== '!') throw this.#cursor.error('found undefined tag handle');
    this.#cursor.budget.read(prefix.length);
    return prefix + suffix;
  }
}
