// Shortens a name by leaving out what it shares with the names beside it.

const WORD = /[^-./_]+/g;

/** The positions at which the name first differs from each other one. Where it just ends, that is its last. */
function differencesOf(name: string, names: readonly string[]): number[] {
  const positions = new Set<number>();
  for (const other of names) {
    if (other === name) continue;
    let at = 0;
    while (at < name.length && name.charCodeAt(at) === other.charCodeAt(at)) at++;
    positions.add(Math.min(at, name.length - 1));
  }
  return [...positions].sort((left, right) => right - left);
}

/**
 * The name's positions, from the one that it can least do without: the characters that tell it from other names,
 * then the rest of their words, and then all others from the start.
 */
function byImportance(name: string, names: readonly string[]): number[] {
  const differences = differencesOf(name, names);
  const beside = [...name.matchAll(WORD)].flatMap(({ index, 0: word }) => {
    const own = differences.filter((at) => at >= index && at < index + word.length);
    return Array.from({ length: own.length > 0 ? word.length : 0 }, (_, offset) => ({
      at: index + offset,
      distance: Math.min(...own.map((at) => Math.abs(at - index - offset))),
    }));
  });
  beside.sort((left, right) => left.distance - right.distance || right.at - left.at);
  const all = Array.from({ length: name.length }, (_, at) => at);
  return [...new Set([...differences, ...beside.map(({ at }) => at), ...all])];
}

/** An ellipsis is wider than one character, so it stands for two or more. */
function keeping(name: string, kept: ReadonlySet<number>): string {
  let [text, gap] = ['', ''];
  for (let at = 0; at <= name.length; at++) {
    if (at < name.length && !kept.has(at)) gap += name.charAt(at);
    else [text, gap] = [text + (gap.length > 1 ? '…' : gap) + name.charAt(at), ''];
  }
  return text;
}

/** As much of the name as `fits`. `names` are those that it must not be taken for. */
export function shorten(name: string, names: readonly string[], fits: (text: string) => boolean): string {
  if (fits(name)) return name;
  const order = byImportance(name, names);
  const withFirst = (count: number): string => keeping(name, new Set(order.slice(0, count)));
  let [fitting, tooLong] = [1, name.length];
  while (tooLong - fitting > 1) {
    const count = Math.floor((fitting + tooLong) / 2);
    if (fits(withFirst(count))) fitting = count;
    else tooLong = count;
  }
  return withFirst(fitting);
}
