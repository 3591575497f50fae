import { z } from 'zod';
import { stringAt } from '../../api/json.js';
import type { ObjectName } from '../../api/object.js';
import { SERVICE_ACCOUNTS } from '../../api/resources.js';
import type { CallOptions, KubeClient } from '../../kube/client.js';

/** Renewed halfway, so a credential outlasts an outage of 15 days. A server may grant less. */
const LIFETIME_SECONDS = 30 * 86_400;

const claimsSchema = z.object({
  iat: z.number(),
  exp: z.number(),
  'kubernetes.io': z.object({
    namespace: z.string(),
    serviceaccount: z.object({ name: z.string(), uid: z.string().optional() }),
    secret: z.object({ name: z.string(), uid: z.string() }).optional(),
  }),
});

interface TokenSubject {
  readonly account: ObjectName;
  /** A Secret beside the account. Deleting it revokes the token. */
  readonly anchor?: { readonly name: string; readonly uid: string };
}

export async function requestToken(
  client: KubeClient,
  { account, anchor }: TokenSubject,
  options?: CallOptions,
): Promise<string> {
  const boundObjectRef = anchor && { apiVersion: 'v1', kind: 'Secret', name: anchor.name, uid: anchor.uid };
  const answer = await client.createAt(
    SERVICE_ACCOUNTS,
    { ...account, subresource: 'token' },
    {
      apiVersion: 'authentication.k8s.io/v1',
      kind: 'TokenRequest',
      spec: { expirationSeconds: LIFETIME_SECONDS, boundObjectRef },
    },
    options,
  );
  const token = stringAt(answer, 'status', 'token');
  if (!token) throw new Error('the API server issued no token');
  return token;
}

/** `undefined` for any but a ServiceAccount's expiring token. */
function claimsOf(token: string): z.infer<typeof claimsSchema> | undefined {
  try {
    return claimsSchema.parse(JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()));
  } catch {
    return undefined;
  }
}

/** An account's uid also tells its cluster from one that was rebuilt at the same address. */
export function isSameAccount(token: string, other: string): boolean {
  const [uid, otherUid] = [token, other].map((each) => claimsOf(each)?.['kubernetes.io'].serviceaccount.uid);
  return uid !== undefined && uid === otherUid;
}

/** Whose token to ask for, once this one is half spent. Never for any but a ServiceAccount's expiring token. */
export function dueRenewal(token: string, now: number): TokenSubject | undefined {
  const claims = claimsOf(token);
  if (!claims || now < ((claims.iat + claims.exp) / 2) * 1000) return undefined;
  const { namespace, serviceaccount, secret } = claims['kubernetes.io'];
  return { account: { namespace, name: serviceaccount.name }, anchor: secret };
}
