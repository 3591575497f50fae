/** Kubernetes allows 10,000, which would overflow the stack of any recursive reader. */
export const MAX_JSON_DEPTH = 500;

/** What V8 spends on a value and the slot that holds it, apart from a string's characters. */
const BYTES_PER_VALUE = 16;
const BYTES_PER_CONTAINER = 64;

export function isContainer(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

/** Whether lists and maps stand more than `levels` deep in the value. It never looks deeper than that. */
export function isDeeperThan(value: unknown, levels = MAX_JSON_DEPTH): boolean {
  if (!isContainer(value)) return false;
  if (levels === 0) return true;
  if (Array.isArray(value)) return value.some((item) => isDeeperThan(item, levels - 1));
  for (const key in value) if (isDeeperThan(Reflect.get(value, key), levels - 1)) return true;
  return false;
}

export function tooDeepMessage(what: string): string {
  return `${what} is nested more than ${MAX_JSON_DEPTH} levels deep`;
}

/** An estimate of the memory that plain data of any depth takes. For `[{},{}]`, that is 25 times its text. */
export function heapSizeOf(value: unknown): number {
  return measure(value).bytes;
}

/** As `heapSizeOf`, with the number of lists and maps. */
export function measure(value: unknown): { readonly bytes: number; readonly containers: number } {
  let [bytes, containers] = [0, 0];
  const pending: object[] = [];
  const count = (next: unknown): void => {
    bytes += BYTES_PER_VALUE + (typeof next === 'string' ? next.length : 0);
    if (isContainer(next)) pending.push(next);
  };
  count(value);
  for (let next = pending.pop(); next; next = pending.pop()) {
    containers++;
    if (Array.isArray(next)) {
      next.forEach(count);
      continue;
    }
    // Unlike `Object.entries`, this leaves no garbage for each map.
    for (const key in next) {
      count(key);
      count(Reflect.get(next, key));
    }
  }
  return { bytes: bytes + containers * BYTES_PER_CONTAINER, containers };
}

/** For messages about a limit. */
export function mebibytes(bytes: number): string {
  return `${bytes / 2 ** 20} MiB`;
}
