import type { Writable } from 'node:stream';
import { sleep, type Clock } from '../../runtime/clock.js';
import type { Access } from '../access.js';
import { REFRESH_MS, type LiveMatrix } from '../fleet/live-matrix.js';
import { messageBetween, viewOf, type Matrix, type View } from '../fleet/matrix.js';

/** The page takes three of these without a word for a lost connection. */
const HEARTBEAT_MS = 5000;
/** With a review's own time limit, no answer of the hub's is relied on for more than 30 seconds. */
const RECHECK_MS = 15_000;
const TRUST_MS = 30_000;
const STALL_MS = 60_000;
const NAMESPACE_POLL_MS = 1000;

interface LiveOptions {
  readonly fleet: Pick<LiveMatrix, 'current' | 'namespaces'>;
  readonly clock: Clock;
  readonly access: Access;
  /** The namespaces that `access` was asked about. */
  readonly namespaces: readonly string[];
  /** Rejects if the viewer is no longer signed in, or the hub cannot say. */
  readonly review: (namespaces: readonly string[]) => Promise<Access>;
  /** For how long the fleet has not been following the hub, if it is not. */
  readonly staleMs: () => number | undefined;
}

/**
 * Writes server-sent events until the viewer leaves, stalls or fails a review. Nothing is queued: a viewer whose
 * buffer is full is skipped, and later gets the difference from what they were last sent. Staleness is a
 * field of its own in each event, which a client that reads only `data` ignores.
 */
export async function streamLive(output: Writable, options: LiveOptions): Promise<void> {
  const { fleet, clock, review } = options;
  const ended = new AbortController();
  const { signal } = ended;
  const isOpen = (): boolean => !signal.aborted && !output.destroyed;
  output.once('close', () => ended.abort());
  let { access, namespaces } = options;
  let reviewed = clock.monotonic();

  const keepReviewing = async (): Promise<void> => {
    while (isOpen()) {
      const [now, current] = [clock.monotonic(), fleet.namespaces()];
      const hasUpdates = access.policies !== 'all' && current.join() !== namespaces.join();
      if (hasUpdates || now - reviewed >= RECHECK_MS) {
        access = await review(current);
        [reviewed, namespaces] = [now, current];
      }
      await sleep(clock, NAMESPACE_POLL_MS, signal);
    }
  };
  // The page connects again, and that request is told the cause.
  const reviewing = keepReviewing().catch(() => ended.abort());

  let sent: { matrix: Matrix; access: Access; view: View } | undefined;
  let written = clock.monotonic();
  let wasStale = false;
  try {
    while (isOpen() && clock.monotonic() - reviewed < TRUST_MS && clock.monotonic() - written < STALL_MS) {
      if (!output.writableNeedDrain) {
        const matrix = fleet.current();
        const staleMs = options.staleMs();
        const isStale = staleMs !== undefined;
        const isDue = isStale !== wasStale || clock.monotonic() - written >= HEARTBEAT_MS;
        let text = isDue ? ':\n\n' : undefined;
        if (sent?.matrix !== matrix || sent.access !== access) {
          const view = viewOf(matrix, access);
          const message = messageBetween(sent?.view, view);
          if (message) text = `data: ${JSON.stringify(message)}\n\n`;
          sent = { matrix, access, view };
        }
        if (text !== undefined) {
          output.write(isStale ? `stale: ${Math.round(staleMs / 1000)}\n${text}` : text);
          wasStale = isStale;
          written = clock.monotonic();
        }
      }
      await sleep(clock, REFRESH_MS, signal);
    }
  } finally {
    ended.abort();
    if (output.writableLength > 0) output.destroy();
    else output.end();
  }
  await reviewing;
}
