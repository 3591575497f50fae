import { codeOf, messageOf, UserError } from '../../api/errors.js';
import { valueAt } from '../../api/json.js';
import { POLICIES } from '../../api/resources.js';
import { redactText } from '../../encryption/redaction/redact.js';
import { describeTarget, isAllowed, type Permission } from '../../kube/access.js';
import { KubeClient } from '../../kube/client.js';
import { connectionFromToken, type Endpoint } from '../../kube/connection.js';
import { ApiError } from '../../kube/errors.js';
import { TOKEN_REVIEWS } from '../../kube/token-reviewer.js';
import { sleep, systemClock } from '../../runtime/clock.js';
import { withTimeout } from '../../runtime/timeouts.js';
import { shorten } from '../sync-target/observation.js';
import { LEAST_PERMISSIONS, PROBE_TIMEOUT_MS } from '../sync-target/probe.js';

/** A server learns of a new account and its binding through caches, so a first refusal is not final. */
const ATTEMPTS = 10;
const RETRY_MS = 300;

export interface Trial {
  readonly token: string;
  /** The administrator's client for the server that issued the token. */
  readonly issuer: KubeClient;
  /** The URL to store, if it is not the issuer's. */
  readonly server: string | undefined;
  readonly needs: readonly Permission[];
}

interface Failure {
  readonly answered: boolean;
  readonly cause: string;
}

export const HUB_NEEDS = LEAST_PERMISSIONS;
export const agentNeeds = (cluster: string): Permission[] => [
  { verb: 'list', resource: POLICIES, namespace: cluster },
];

export function endpointOf({ issuer: { endpoint }, server }: Pick<Trial, 'issuer' | 'server'>): Endpoint {
  return server === undefined ? endpoint : { ...endpoint, server, proxyUrl: undefined };
}

/** The server showed a certificate that the token's holder would refuse too. */
function isUntrusted(error: unknown): boolean {
  return error instanceof Error && /CERT|UNABLE_TO_VERIFY/.test(codeOf(error.cause) ?? '');
}

async function attempt(
  client: KubeClient,
  { needs }: Trial,
  signal: AbortSignal,
): Promise<Failure | undefined> {
  try {
    const allowed = await withTimeout(systemClock, PROBE_TIMEOUT_MS, signal, (limited) =>
      Promise.all(needs.map((permission) => isAllowed(client, permission, { signal: limited }))),
    );
    const refused = needs.find((_, index) => !allowed[index]);
    return refused && { answered: true, cause: `it may not ${refused.verb} ${describeTarget(refused)}` };
  } catch (error) {
    signal.throwIfAborted();
    return { answered: error instanceof ApiError || isUntrusted(error), cause: messageOf(error) };
  }
}

async function isAuthentic({ issuer, token }: Trial, signal: AbortSignal): Promise<boolean> {
  const review = await issuer.create(TOKEN_REVIEWS, { spec: { token } }, { signal });
  return valueAt(review, 'status', 'authenticated') === true;
}

/**
 * Uses the token as its holder will, and rejects if that fails. A URL that only the holder can reach is no failure:
 * the issuer then reviews the token, and the result is a note for the user.
 */
export async function tryToken(trial: Trial, signal: AbortSignal): Promise<string[]> {
  const { token, server } = trial;
  const client = new KubeClient(connectionFromToken({ ...endpointOf(trial), token }));
  let failure: Failure | undefined;
  try {
    failure = await attempt(client, trial, signal);
    for (let attempts = 1; failure?.answered && attempts < ATTEMPTS; attempts++) {
      await sleep(systemClock, RETRY_MS, signal);
      failure = await attempt(client, trial, signal);
    }
  } finally {
    await client.close();
  }
  if (!failure) return [];
  const { origin } = new URL(client.endpoint.server);
  const cause = shorten(redactText(failure.cause, [token]));
  if (server !== undefined && !failure.answered && (await isAuthentic(trial, signal)))
    return [`The token is valid, but could not be tried at ${origin} from here: ${cause}`];
  throw new UserError(
    `The new token does not work at ${origin}, so it was not stored: ${cause}. If that is a proxy that takes only its own tokens, give the API server's URL with --server.`,
  );
}
