import { expect, test } from 'vitest';
import { heapAdvice } from '../../../src/cli/heap-limit.js';

const advice = (heap: number, container: number) => heapAdvice(heap * 2 ** 20, container * 2 ** 20);

// These are the heap limits that Node 20 and 24 report under a memory limit of 1 GiB.
test.each([
  [
    "Node's default",
    560,
    'The heap may take 560 MiB, and the container 1024 MiB. Set NODE_OPTIONS=--max-old-space-size=768',
  ],
  ["the image's setting", 816, undefined],
  ['the advised setting', 780, undefined],
  ['a heap that outgrows the container', 2060, expect.stringContaining('=768')],
])('the advice for %s', (_, heap, expected) => expect(advice(heap, 1024)).toEqual(expected));
