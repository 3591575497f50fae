import type { Budget } from '../limits.js';
import { locate, TemplateError } from '../template-error.js';

const OPEN = '<<hub';
const CLOSE = 'hub>>';

export interface Action {
  /** Of the opening delimiter. */
  readonly offset: number;
  readonly trimsBefore: boolean;
  readonly trimsAfter: boolean;
  /** Words, quoted strings and single punctuation marks. A comment is the one token `!`. */
  readonly tokens: readonly string[];
}

/** Text, or an action. */
export type Segment = string | Action;

/** Handlebars' parser is slow, so a token costs far more here than it does in a render. */
const STEPS_PER_TOKEN = 20;

const START = /\s*(~?)\s*(!(?:--)?)?/y;
const END = /(~?)\s*hub>>/y;
const SPACE = /\s*/y;
const QUOTED = /"(?:\\"|[^"])*"|'(?:\\'|[^'])*'|`[^`]*`/y;
/** A path, name or number, or the `.field` that follows a closing parenthesis along with it. */
const WORD = /\)?(?:\[(?:\\\]|[^\]])*\]|(?!hub>>)[^\s!"#%&'()*,;<=>[\\\]^`{|}~])+/y;

export function isTemplate(text: string): boolean {
  const open = text.indexOf(OPEN);
  return open >= 0 && text.includes(CLOSE, open + OPEN.length);
}

export function describePosition(source: string, offset: number): string {
  const lines = source.slice(0, offset).split('\n');
  return `line ${lines.length}, column ${Array.from(lines.at(-1) ?? '').length + 1}`;
}

function matchAt(pattern: RegExp, source: string, position: number): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(source);
}

interface Scanned {
  /** Absent if the opener turned out to be text. */
  readonly action?: Action;
  readonly end: number;
}

/** A `!--` comment may hold delimiters, since only `--` and a delimiter together end it. */
function scanComment(source: string, from: number, long: boolean): { trimsAfter: boolean; end: number } {
  for (let start = from, close; (close = source.indexOf(CLOSE, start)) >= 0; start = close + CLOSE.length) {
    const body = source.slice(start, close).trimEnd();
    const trimsAfter = body.endsWith('~');
    const text = trimsAfter ? body.slice(0, -1).trimEnd() : body;
    if (!long || text.endsWith('--')) return { trimsAfter, end: close + CLOSE.length };
  }
  throw new TemplateError('the comment is never closed');
}

function scanToken(source: string, position: number): string {
  const token = (matchAt(QUOTED, source, position) ?? matchAt(WORD, source, position))?.[0];
  if (token !== undefined) return token;
  const mark = source.charAt(position);
  if (mark === '') throw new TemplateError('the action is never closed');
  if ('"\'`['.includes(mark)) throw new TemplateError(`the ${mark} is never closed`);
  return mark;
}

function scanAction(source: string, offset: number, budget: Budget): Scanned {
  const [start = '', tilde, comment] = matchAt(START, source, offset + OPEN.length) ?? [];
  const trimsBefore = tilde === '~';
  let position = offset + OPEN.length + start.length;
  budget.step(STEPS_PER_TOKEN * 3);
  if (comment !== undefined) {
    const { trimsAfter, end } = scanComment(source, position, comment === '!--');
    return { action: { offset, trimsBefore, trimsAfter, tokens: ['!'] }, end };
  }
  for (const tokens: string[] = []; ;) {
    position += matchAt(SPACE, source, position)?.[0].length ?? 0;
    if (source.startsWith(OPEN, position)) return { end: position };
    const close = matchAt(END, source, position);
    if (close !== null) {
      return {
        action: { offset, trimsBefore, trimsAfter: close[1] === '~', tokens },
        end: position + close[0].length,
      };
    }
    budget.step(STEPS_PER_TOKEN);
    const token = scanToken(source, position);
    tokens.push(token);
    position += token.length;
  }
}

/** An opener with no closer before the next opener is text, like that of the here-document `cat <<hub`. */
export function scan(source: string, budget: Budget): Segment[] {
  const segments: Segment[] = [];
  const lastOpener = source.lastIndexOf(CLOSE) - OPEN.length;
  let textStart = 0;
  for (let offset = source.indexOf(OPEN); offset >= 0 && offset <= lastOpener;) {
    try {
      const { action, end } = scanAction(source, offset, budget);
      if (action !== undefined) {
        if (offset > textStart) segments.push(source.slice(textStart, offset));
        segments.push(action);
        textStart = end;
      }
      offset = source.indexOf(OPEN, end);
    } catch (error) {
      throw locate(error, describePosition(source, offset));
    }
  }
  if (textStart < source.length) segments.push(source.slice(textStart));
  return segments;
}
