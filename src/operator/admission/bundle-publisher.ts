import type { X509Certificate } from 'node:crypto';
import { messageOf } from '../../api/errors.js';
import { isJsonArray, isJsonObject, stringAt, type Json, type JsonObject } from '../../api/json.js';
import type { KubeClient } from '../../kube/client.js';
import { isConflict, isRefused } from '../../kube/errors.js';
import { expiryOf, formatBundle, parseBundle } from '../../runtime/pki/bundle.js';
import type { Runtime } from '../../runtime/runtime.js';
import { CONFIGURATION_NAME, WEBHOOK_CONFIGURATIONS, WEBHOOKS } from './names.js';

const OUR_ENTRIES: ReadonlySet<string | undefined> = new Set(Object.values(WEBHOOKS).map(({ name }) => name));
/** Another writer that insists on its own bundle must not draw us into a tight loop. */
const MAX_WRITES_PER_MINUTE = 10;
const MINUTE_MS = 60_000;

/** `present` also where there is no configuration, since then nobody calls. */
type Publication = 'present' | 'written' | 'failed';

/**
 * The configuration with these authorities added to both entries, or `undefined` if none is missing.
 * Other unexpired authorities stay: the Go propagator may be serving behind the same Service.
 */
export function withAuthorities(
  configuration: JsonObject,
  authorities: readonly X509Certificate[],
  now: number,
): JsonObject | undefined {
  const entries = isJsonArray(configuration.webhooks) ? configuration.webhooks : [];
  const needed = authorities.filter((authority) => expiryOf(authority) > now);
  const webhooks = entries.map((entry): Json => {
    if (!isJsonObject(entry) || !OUR_ENTRIES.has(stringAt(entry, 'name'))) return entry;
    const { clientConfig } = entry;
    if (!isJsonObject(clientConfig)) return entry;
    const present = parseBundle(Buffer.from(stringAt(clientConfig, 'caBundle') ?? '', 'base64').toString());
    if (needed.every(({ raw }) => present.some((other) => other.raw.equals(raw)))) return entry;
    const caBundle = Buffer.from(formatBundle([...present, ...needed], now)).toString('base64');
    return { ...entry, clientConfig: { ...clientConfig, caBundle } };
  });
  return webhooks.some((entry, index) => entry !== entries[index])
    ? { ...configuration, webhooks }
    : undefined;
}

/** Keeps authorities in the `caBundle`s. A failure is only logged, since someone else may manage them. */
export class BundlePublisher {
  readonly #runtime: Runtime;
  readonly #client: KubeClient;
  #writeTimes: number[] = [];
  #lastError: string | undefined;

  constructor(runtime: Runtime, client: KubeClient) {
    this.#runtime = runtime;
    this.#client = client;
  }

  async publish(authorities: readonly X509Certificate[], signal: AbortSignal): Promise<Publication> {
    try {
      const publication = await this.#write(authorities, signal);
      this.#lastError = undefined;
      return publication;
    } catch (error) {
      signal.throwIfAborted();
      if (isConflict(error)) return this.publish(authorities, signal);
      this.#warn(error);
      return 'failed';
    }
  }

  async #write(authorities: readonly X509Certificate[], signal: AbortSignal): Promise<Publication> {
    const { clock, log } = this.#runtime;
    const stored = await this.#client.get(WEBHOOK_CONFIGURATIONS, { name: CONFIGURATION_NAME }, { signal });
    const updated = stored && withAuthorities(stored, authorities, clock.now());
    if (!updated) return 'present';
    this.#writeTimes = this.#writeTimes.filter((time) => time > clock.monotonic() - MINUTE_MS);
    if (this.#writeTimes.length >= MAX_WRITES_PER_MINUTE)
      throw new Error('it keeps being undone; if cert-manager injects it, mount that certificate instead');
    this.#writeTimes.push(clock.monotonic());
    await this.#client.update(WEBHOOK_CONFIGURATIONS, updated, { signal }).catch((error: unknown) => {
      // Conflicts count, which bounds their retries. Other failures are no sign of a second writer.
      if (!isConflict(error)) this.#writeTimes.pop();
      throw error;
    });
    log.info({ configuration: CONFIGURATION_NAME }, 'Published the webhook authority');
    return 'written';
  }

  #warn(error: unknown): void {
    const errorMessage = messageOf(error);
    if (errorMessage === this.#lastError) return;
    this.#lastError = errorMessage;
    const remedy = isRefused(error) ? 'Grant get, list, watch and update on the configuration.' : undefined;
    this.#runtime.log.warn(
      { configuration: CONFIGURATION_NAME, error: errorMessage, remedy },
      'Cannot keep the caBundle current, so the API server may skip the webhooks',
    );
  }
}
