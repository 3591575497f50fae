import type { LiveMessage } from '../fleet/wire.js';
import { liveMessages, Refused } from './api.js';
import { messageOf } from './format.js';

interface Subscriber {
  message(message: LiveMessage): void;
  /** Another attempt follows. */
  interrupted(reason: string): void;
  /** None follows. */
  signedOut(): void;
}

const FIRST_RETRY_MS = 500;
const LAST_RETRY_MS = 15_000;

/** Follows the fleet until the session ends. */
export async function subscribe(subscriber: Subscriber): Promise<void> {
  for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 2, LAST_RETRY_MS)) {
    const attempt = new AbortController();
    try {
      for await (const message of liveMessages(attempt.signal)) {
        delay = FIRST_RETRY_MS;
        subscriber.message(message);
      }
      subscriber.interrupted('The operator closed the connection.');
    } catch (error) {
      if (error instanceof Refused && error.status === 401) {
        subscriber.signedOut();
        return;
      }
      subscriber.interrupted(error instanceof TypeError ? 'The connection was lost.' : messageOf(error));
    } finally {
      attempt.abort();
    }
    // Spread out, so that viewers do not all return at once after a restart.
    await new Promise((resolve) => setTimeout(resolve, delay * (1 + Math.random() / 2)));
  }
}
