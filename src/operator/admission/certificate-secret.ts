import { UserError } from '../../api/errors.js';
import { SECRETS } from '../../api/resources.js';
import { isAllowed } from '../../kube/access.js';
import type { KubeClient } from '../../kube/client.js';
import { isConflict } from '../../kube/errors.js';
import type { Runtime } from '../../runtime/runtime.js';
import { issueSecretData, readCredential, type Credential } from './credential.js';
import { SECRET_NAME } from './names.js';
import { decideRenewal, type WantedCertificate } from './renewal.js';

const VERBS: readonly string[] = ['create', 'get', 'list', 'watch', 'update'];
/** A lost race is followed by reading the winner's certificate, so more than two are rare. */
const MAX_ATTEMPTS = 5;

export interface SecretSetting {
  readonly runtime: Runtime;
  readonly client: KubeClient;
  readonly namespace: string;
  readonly wanted: WantedCertificate;
}

export interface Stored {
  readonly credential: Credential;
  readonly renewAt: number;
}

/** Asked at the start, because a missing `update` would otherwise show only months later. */
export async function missingVerbs(
  { client, namespace }: SecretSetting,
  signal: AbortSignal,
): Promise<string[]> {
  const allowed = await Promise.all(
    VERBS.map((verb) => {
      const name = verb === 'create' ? undefined : SECRET_NAME;
      return isAllowed(client, { verb, resource: SECRETS, namespace, name }, { signal });
    }),
  );
  return VERBS.filter((_, index) => !allowed[index]);
}

/** Reads the shared certificate, and replaces it if need be. Writes are conditional, so replicas settle on one. */
export async function ensureCredential(setting: SecretSetting, signal: AbortSignal): Promise<Stored> {
  const { runtime, client, namespace, wanted } = setting;
  const { clock, log } = runtime;
  const metadata = { namespace, name: SECRET_NAME };
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const secret = await client.get(SECRETS, metadata, { signal });
    const stored = readCredential(secret);
    const renewal = decideRenewal(stored, wanted, clock.now());
    if (renewal.kind === 'keep') return { credential: renewal.credential, renewAt: renewal.until };

    const { hosts, reason } = renewal;
    const now = clock.now();
    const earlierAuthorities = stored?.authorities ?? [];
    const data = await issueSecretData({ hosts, now, validForMs: wanted.lifetimeMs, earlierAuthorities });
    // Writing one that does not satisfy us either would renew without end.
    if (decideRenewal(readCredential({ data }), wanted, now).kind !== 'keep')
      throw new UserError(
        `Cannot make a webhook certificate for ${hosts.join(', ')}. Check --webhook-hosts.`,
      );
    try {
      if (secret) await client.update(SECRETS, { ...secret, data }, { signal });
      else await client.create(SECRETS, { metadata, type: 'kubernetes.io/tls', data }, { signal });
      log.info({ secret: SECRET_NAME, reason: secret ? reason : 'absent' }, 'Made a webhook certificate');
    } catch (error) {
      if (!isConflict(error)) throw error;
    }
  }
  throw new Error(`the Secret ${SECRET_NAME} keeps changing`);
}
