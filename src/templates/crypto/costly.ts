import { createHash } from 'node:crypto';
import type { CallContext } from '../functions/signature.js';
import type { Bytes } from '../go/values/bytes.js';

/** Half of libuv's pool, which name resolution and file reads need too. It also bounds scrypt's memory. */
const MAX_RUNNING = 2;
const STEPS_PER_CALL = 100;

const waiting: (() => void)[] = [];
let running = 0;

async function inTurn(work: () => Promise<Bytes>): Promise<Bytes> {
  if (running < MAX_RUNNING) running++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    return await work();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else running--;
  }
}

/** Offloads `work`, which `inputs` name in full. Only so many run at once in the whole process. */
export function costly(
  { budget, replay }: CallContext,
  inputs: readonly Bytes[],
  cost: number,
  work: () => Promise<Bytes>,
): Bytes {
  budget.step(STEPS_PER_CALL + 5 * inputs.length);
  const digest = createHash('sha256');
  for (const input of inputs) {
    budget.read(input.length * 2);
    digest.update(`${input.length}:${input}`, 'latin1');
  }
  const result = replay.offload({ key: digest.digest('base64'), cost, work: () => inTurn(work) });
  budget.text(result.length);
  return result;
}
