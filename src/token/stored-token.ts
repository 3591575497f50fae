import { decodeJwt } from 'jose/jwt/decode';
import { z } from 'zod';
import type { CallOptions, KubeClient } from '../kube/client.js';
import { createToken, type TokenSubject } from './token-request.js';

/** Renewed halfway, so a credential outlasts an outage of 15 days. A server may grant less. */
export const LIFETIME_SECONDS = 30 * 86_400;

const claimsSchema = z.object({
  iat: z.number(),
  exp: z.number(),
  'kubernetes.io': z.object({
    namespace: z.string(),
    serviceaccount: z.object({ name: z.string(), uid: z.string().optional() }),
    secret: z.object({ name: z.string(), uid: z.string() }).optional(),
  }),
});

/** A long-lived token, to be stored in a member's or an agent's kubeconfig. */
export function requestToken(
  client: KubeClient,
  subject: TokenSubject,
  options?: CallOptions,
): Promise<string> {
  return createToken(client, subject, LIFETIME_SECONDS, options);
}

/** `undefined` for any but a ServiceAccount's expiring token. */
function claimsOf(token: string): z.infer<typeof claimsSchema> | undefined {
  try {
    return claimsSchema.parse(decodeJwt(token));
  } catch {
    return undefined;
  }
}

export function accountUidOf(token: string): string | undefined {
  return claimsOf(token)?.['kubernetes.io'].serviceaccount.uid;
}

/** An account's uid also tells its cluster from one that was rebuilt at the same address. */
export function isSameAccount(token: string, other: string): boolean {
  const [uid, otherUid] = [token, other].map(accountUidOf);
  return uid !== undefined && uid === otherUid;
}

/** What the server granted. It is infinite for any but a ServiceAccount's expiring token. */
export function lifetimeSecondsOf(token: string): number {
  const claims = claimsOf(token);
  return claims ? claims.exp - claims.iat : Infinity;
}

/** Asking `dueRenewal` this often leaves at least two attempts in the second half of the token's life. */
export function longestCheckGapMs(token: string): number {
  return Math.max(lifetimeSecondsOf(token) / 6, 1) * 1000;
}

/** When the token is half spent. It is infinite for any but a ServiceAccount's expiring token. */
export function renewalTimeOf(token: string): number {
  const claims = claimsOf(token);
  return claims ? ((claims.iat + claims.exp) / 2) * 1000 : Infinity;
}

/** Whose token to ask for, once this one is half spent. Never for any but a ServiceAccount's expiring token. */
export function dueRenewal(token: string, now: number): TokenSubject | undefined {
  const claims = claimsOf(token);
  if (!claims || now < renewalTimeOf(token)) return undefined;
  const { namespace, serviceaccount, secret } = claims['kubernetes.io'];
  return { account: { namespace, name: serviceaccount.name }, anchor: secret };
}
