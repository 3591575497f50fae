import { setFlagsFromString } from 'node:v8';

/** V8 reads each of these when it needs it, so they take effect in a process that is running. */
const FLAGS = [
  // By default the heap may grow to four times what is live before it is collected.
  '--heap-growing-percent=50',
  // The HTTP parser is WebAssembly. Optimising it takes 30 MB for a moment, and gains nothing measurable.
  '--no-wasm-dynamic-tiering',
  '--no-wasm-tier-up',
];

/** For the commands that keep running. A program that uses the library keeps its own settings. */
export function tuneV8(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
}
