import { LRUCache } from 'lru-cache';
import { RE2JS, RE2JSException } from 're2js';
import type { Budget } from '../../limits.js';
import { isValidUtf8, toBytes, toText, type Bytes } from '../values/bytes.js';

/** A program, or the reason why the pattern has none. */
type Compiled = RE2JS | Bytes;

const STEPS_PER_PATTERN = 500;
const STEPS_PER_BYTE = 10;
const STEPS_PER_INSTRUCTION = 15;
const STEPS_PER_UNICODE_CLASS = 5000;
/** Ignoring case in a range visits every character of it. */
const STEPS_PER_FOLDED_RANGE = 100_000;
/** RE2 refuses a larger count before it expands anything. */
const MAX_REPEAT = 1000;

const TOKEN =
  /\\Q[^]*?(?:\\E|$)|\\[pPx]\{\w*\}|\\[^]|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\[^]|[^\]])*\]?|\(\?[imsU-]*\)|\{(\d+)(?:,(\d*))?\}|[^]/g;

/** Sized by the steps that each entry took to compile, which follow the memory that it holds. */
const shared = new LRUCache<Bytes, Compiled>({ max: 256, maxSize: 2_000_000 });
/** A run pays once for each pattern, whatever other runs have left in the shared cache. */
const paid = new WeakMap<Budget, Map<Bytes, Compiled>>();

/** Roughly how many instructions the pattern has once its counted repeats are written out. */
function expandedSize(pattern: Bytes): number {
  const groupStarts: number[] = [];
  let [size, operand] = [0, 0];
  for (const [token, least, most] of pattern.matchAll(TOKEN)) {
    if (least !== undefined) {
      const count = Math.max(Number(least), Number(most ?? 0), 1);
      const copies = count > MAX_REPEAT ? 1 : count;
      size += operand * (copies - 1);
      operand *= copies;
      continue;
    }
    if (token === '(') groupStarts.push(size);
    size += token.startsWith('\\Q') ? token.length : 1;
    if (token === ')') operand = size - (groupStarts.pop() ?? 0);
    else if (!/^(?:[*+?]|\(\?.*|\\Q\\E)$/.test(token)) operand = 1;
  }
  return size;
}

function stepsToCompile(pattern: Bytes): number {
  const count = (wanted: RegExp): number => pattern.match(wanted)?.length ?? 0;
  const foldedRanges = /\(\?[msU]*i/.test(pattern) ? count(/-(?:\\x\{|[\xe0-\xff])/g) : 0;
  return (
    STEPS_PER_PATTERN +
    expandedSize(pattern) * STEPS_PER_INSTRUCTION +
    count(/\\p/gi) * STEPS_PER_UNICODE_CLASS +
    foldedRanges * STEPS_PER_FOLDED_RANGE
  );
}

function build(pattern: Bytes): Compiled {
  if (!isValidUtf8(pattern)) return 'error parsing regexp: invalid UTF-8';
  try {
    return RE2JS.compile(toText(pattern));
  } catch (error) {
    if (error instanceof RE2JSException) return toBytes(error.message);
    throw error;
  }
}

export function compilePattern(pattern: Bytes, budget: Budget): Compiled {
  const own = paid.get(budget) ?? new Map<Bytes, Compiled>();
  const known = own.get(pattern);
  if (known !== undefined) return known;

  budget.step(pattern.length * STEPS_PER_BYTE);
  // Deep nesting and long alternations make the parser quadratic.
  budget.read(pattern.length ** 2);
  const steps = stepsToCompile(pattern);
  budget.step(steps);
  const compiled = shared.get(pattern) ?? build(pattern);
  shared.set(pattern, compiled, { size: steps + pattern.length });
  paid.set(budget, own.set(pattern, compiled));
  return compiled;
}
