/** Kubernetes allows 10,000, which would overflow the stack of any recursive reader. Real CRDs reach about 50. */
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
  const members: readonly unknown[] = Array.isArray(value) ? value : Object.values(value);
  return members.some((member) => isDeeperThan(member, levels - 1));
}

export function tooDeepMessage(what: string): string {
  return `${what} is nested more than ${MAX_JSON_DEPTH} levels deep`;
}

/** An estimate of the memory that plain data of any depth takes. For `[{},{}]`, that is 25 times its text. */
export function heapSizeOf(value: unknown): number {
  let bytes = 0;
  const pending = [value];
  while (pending.length > 0) {
    const next = pending.pop();
    bytes += BYTES_PER_VALUE + (typeof next === 'string' ? next.length : 0);
    if (!isContainer(next)) continue;
    bytes += BYTES_PER_CONTAINER;
    if (Array.isArray(next)) for (const item of next) pending.push(item);
    else for (const [key, member] of Object.entries(next)) pending.push(key, member);
  }
  return bytes;
}

/** For messages about a limit. */
export function mebibytes(bytes: number): string {
  return `${bytes / 2 ** 20} MiB`;
}
