import { z } from 'zod';
import { parseWith, type ObjectName } from '../api/object.js';
import { SERVICE_ACCOUNTS } from '../api/resources.js';
import type { CallOptions, KubeClient } from '../kube/client.js';

const answerSchema = z.object({ status: z.object({ token: z.string().min(1) }) });

export interface TokenSubject {
  readonly account: ObjectName;
  /** A Secret beside the account. Deleting it revokes the token. */
  readonly anchor?: { readonly name: string; readonly uid: string };
}

/** The server may grant a shorter life. */
export async function createToken(
  client: KubeClient,
  { account, anchor }: TokenSubject,
  expirationSeconds: number,
  options?: CallOptions,
): Promise<string> {
  const boundObjectRef = anchor && { apiVersion: 'v1', kind: 'Secret', name: anchor.name, uid: anchor.uid };
  const body = {
    apiVersion: 'authentication.k8s.io/v1',
    kind: 'TokenRequest',
    spec: { expirationSeconds, boundObjectRef },
  };
  const answer = await client.createAt(SERVICE_ACCOUNTS, { ...account, subresource: 'token' }, body, options);
  return parseWith(answerSchema, answer, 'the TokenRequest').status.token;
}
