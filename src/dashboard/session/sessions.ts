import { hkdfSync, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { IncomingHttpHeaders } from 'node:http';
import { EncryptJWT, jwtDecrypt } from 'jose';
import { z } from 'zod';
import { messageOf, UserError } from '../../api/errors.js';
import type { Clock } from '../../runtime/clock.js';
import { REFUSED } from '../refusals.js';

const COOKIE = 'policy-propagator-session';
const LIFETIME_SECONDS = 8 * 3600;
const KEY_BYTES = 32;
/** Browsers drop a longer one without a word. */
const LONGEST_COOKIE = 4096;

const claimsSchema = z.object({ token: z.string(), exp: z.number() });

export interface Session {
  readonly token: string;
  /** Milliseconds since the Unix epoch. */
  readonly expires: number;
}

export async function loadSessionKey(file: string | undefined): Promise<Uint8Array> {
  if (file === undefined) return randomBytes(KEY_BYTES);
  const secret = await readFile(file).catch((error: unknown) => {
    throw new UserError(`Cannot read the dashboard's session key: ${messageOf(error)}.`);
  });
  if (secret.length < KEY_BYTES)
    throw new UserError(`The dashboard's session key ${file} must have at least ${KEY_BYTES} random bytes.`);
  return new Uint8Array(hkdfSync('sha256', secret, '', COOKIE, KEY_BYTES));
}

/** Keeps a viewer's token in a cookie that only the holders of the key can read or make. */
export class Sessions {
  readonly #key: Uint8Array;
  readonly #clock: Clock;

  constructor(key: Uint8Array, clock: Clock) {
    this.#key = key;
    this.#clock = clock;
  }

  /** The `Set-Cookie` header that signs in. */
  async seal(token: string, secure: boolean): Promise<string> {
    const sealed = await new EncryptJWT({ token })
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .setExpirationTime(Math.floor(this.#clock.now() / 1000) + LIFETIME_SECONDS)
      .encrypt(this.#key);
    const cookie = cookieOf(sealed, LIFETIME_SECONDS, secure);
    if (cookie.length > LONGEST_COOKIE) throw REFUSED.longToken;
    return cookie;
  }

  /** The `Set-Cookie` header that signs out. */
  clear(secure: boolean): string {
    return cookieOf('', 0, secure);
  }

  async open(cookies = ''): Promise<Session> {
    const sealed = new RegExp(`(?:^|; *)${COOKIE}=([^;]+)`).exec(cookies)?.[1] ?? '';
    try {
      const { payload } = await jwtDecrypt(sealed, this.#key, {
        keyManagementAlgorithms: ['dir'],
        contentEncryptionAlgorithms: ['A256GCM'],
        currentDate: new Date(this.#clock.now()),
      });
      const { token, exp } = claimsSchema.parse(payload);
      return { token, expires: exp * 1000 };
    } catch {
      throw REFUSED.signedOut;
    }
  }
}

/** Without a `Path` it goes only to `api/`, under whatever prefix a proxy has put that. */
function cookieOf(value: string, seconds: number, secure: boolean): string {
  return `${COOKIE}=${value}; Max-Age=${seconds}; HttpOnly; SameSite=Strict${secure ? '; Secure' : ''}`;
}

/** A request with neither header is not a browser's, and so carries nobody else's cookie. */
export function isCrossOrigin({ origin, host, 'sec-fetch-site': site }: IncomingHttpHeaders): boolean {
  if (site !== undefined) return site !== 'same-origin';
  return origin !== undefined && !(URL.canParse(origin) && new URL(origin).host === host);
}

/** Whether a proxy took the request over HTTPS. A false claim only makes the sender's own cookie stricter. */
export function cameOverHttps({
  origin,
  forwarded,
  'x-forwarded-proto': proto,
}: IncomingHttpHeaders): boolean {
  return /^https\b/i.test(String(proto ?? origin)) || /\bproto="?https\b/i.test(forwarded ?? '');
}
