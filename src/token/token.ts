import { decodeJwt } from 'jose/jwt/decode';
import { z } from 'zod';
import { asError } from '../api/errors.js';
import { parseWith, type ObjectName } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';
import { sleep, systemClock, type Clock } from '../runtime/clock.js';
import { ReconnectBackoff } from '../runtime/reconnect-backoff.js';
import { isAborted } from '../runtime/signals.js';
import { DEFAULT_TOKEN_REFRESH, renewalDelayMs, type TokenRefreshConfig } from './renewal.js';
import { createToken } from './token-request.js';

const claimsSchema = z.object({ sub: z.string(), iat: z.number(), exp: z.number() });

/** A token that lives in memory only, and is renewed until the signal given to `getToken` aborts. */
export interface RenewingToken {
  current(): string;
  /** Resolves when renewal has ended. */
  readonly stopped: Promise<void>;
}

interface TokenOptions {
  readonly signal: AbortSignal;
  readonly clock?: Clock;
}

interface Issued {
  readonly token: string;
  readonly lifetimeMs: number;
  /** Monotonic, and counted from our request, so that the server's clock need not agree with ours. */
  readonly expiresAt: number;
}

/** Resolves with the account's first token, and rejects if that cannot be had. */
export async function getToken(
  client: KubeClient,
  account: ObjectName,
  config: TokenRefreshConfig = DEFAULT_TOKEN_REFRESH,
  { signal, clock = systemClock }: TokenOptions,
): Promise<RenewingToken> {
  const request = async (): Promise<Issued> => {
    const askedAt = clock.monotonic();
    const token = await createToken(client, { account }, config.lifetimeSeconds, { signal });
    const lifetimeMs = lifetimeOf(token, account);
    return { token, lifetimeMs, expiresAt: askedAt + lifetimeMs };
  };

  let issued = await request();
  const renewForever = async (): Promise<void> => {
    const backoff = new ReconnectBackoff();
    let delayMs = renewalDelayMs(issued.lifetimeMs, config, Math.random());
    while (true) {
      await sleep(clock, delayMs, signal);
      if (signal.aborted) return;
      try {
        issued = await request();
        delayMs = renewalDelayMs(issued.lifetimeMs, config, Math.random());
      } catch (error) {
        if (isAborted(signal)) return;
        config.onFailedRefresh?.(asError(error), { expired: clock.monotonic() >= issued.expiresAt });
        delayMs = backoff.next(clock.monotonic());
      }
    }
  };
  return { current: () => issued.token, stopped: renewForever() };
}

function lifetimeOf(token: string, { namespace, name }: ObjectName): number {
  const { sub, iat, exp } = parseWith(claimsSchema, decodeJwt(token), 'the token');
  if (sub !== `system:serviceaccount:${namespace}:${name}`)
    throw new Error('the token that was issued is for another account');
  return (exp - iat) * 1000;
}
