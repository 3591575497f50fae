import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import type { Logger } from '../runtime/logger.js';

const MEBIBYTE = 2 ** 20;
/** The image gives the heap this share of the container's limit. */
const HEAP_SHARE = 0.75;
/** Node's default is a half, and the young generation comes on top of either. */
const USUAL_SHARES = { least: 0.6, most: 1 };

/** Says what to set if the heap would waste the container's memory, or outgrow it. */
export function heapAdvice(heapBytes: number, containerBytes: number): string | undefined {
  const share = heapBytes / containerBytes;
  if (share >= USUAL_SHARES.least && share <= USUAL_SHARES.most) return undefined;
  const [heap, container] = [heapBytes, containerBytes].map((bytes) => Math.round(bytes / MEBIBYTE));
  const size = Math.floor((containerBytes * HEAP_SHARE) / MEBIBYTE);
  return `The heap may take ${heap} MiB, and the container ${container} MiB. Set NODE_OPTIONS=--max-old-space-size=${size}`;
}

/** A running process cannot change its heap limit, so outside the image this can only warn. */
export function checkHeapLimit(log: Logger): void {
  // Without a limit, Node gives 0 or the largest number that the kernel has.
  const containerBytes = process.constrainedMemory();
  if (!containerBytes || containerBytes >= totalmem()) return;
  const advice = heapAdvice(getHeapStatistics().heap_size_limit, containerBytes);
  if (advice) log.warn(advice);
}
