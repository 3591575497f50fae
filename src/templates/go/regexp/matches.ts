import type { Matcher, RE2JS } from 're2js';
import type { Budget } from '../../limits.js';
import { toBuffer, type Bytes } from '../values/bytes.js';

const STEPS_PER_SEARCH = 15;
const INSTRUCTIONS_PER_STEP = 32;
/** The engine copies the positions of all groups whenever a path forks. */
const GROUPS_PER_COPY = 32;
/** Each search of a short text clears one bit for each pair of a position and an instruction. */
const MAX_VISITED_BITS = 256 * 1024;
const VISITED_BITS_PER_STEP = 4096;

/**
 * Charges for each byte before the engine sees it. One search is linear, but finding all matches is not:
 * `a*b|a` reads to the end of `aaaa...` for each. No price set in advance fits both that and ordinary use.
 */
function metered(text: Bytes, stepsPerRead: number, budget: Budget): Uint8Array {
  const bytes = toBuffer(text);
  const indexOf = (byte: number, from: number): number => {
    const at = bytes.indexOf(byte, from);
    budget.read(Math.max((at < 0 ? bytes.length : at) - from, 0));
    budget.step();
    return at;
  };
  return new Proxy(bytes, {
    get(target, key): unknown {
      if (key === 'indexOf') return indexOf;
      budget.step(stepsPerRead);
      return Reflect.get(target, key);
    },
  });
}

/**
 * Yields one matcher, moved from match to match. As in Go, an empty match straight after another is skipped.
 * Only `find` is used, because the cost of the engine's other searches depends on what they have cached.
 */
export function* matchesOf(program: RE2JS, text: Bytes, budget: Budget): Generator<Matcher, undefined> {
  const size = program.programSize();
  const stepsPerRead = 1 + (size / INSTRUCTIONS_PER_STEP) * (1 + program.groupCount() / GROUPS_PER_COPY);
  const stepsPerSearch =
    STEPS_PER_SEARCH + stepsPerRead + Math.min(size * text.length, MAX_VISITED_BITS) / VISITED_BITS_PER_STEP;
  const matcher = program.matcher(metered(text, stepsPerRead, budget));
  for (let previousEnd = -1; ; previousEnd = matcher.end()) {
    budget.step(stepsPerSearch);
    if (!matcher.find()) break;
    if (matcher.end() !== previousEnd) yield matcher;
  }
}

export function matchedText(text: Bytes, matcher: Matcher, group = 0): Bytes {
  const start = group > matcher.groupCount() ? -1 : matcher.start(group);
  return start < 0 ? '' : text.slice(start, matcher.end(group));
}
