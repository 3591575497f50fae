import { parse as parseYaml, stringify } from 'yaml';
import { z } from 'zod';
import { UserError } from '../../api/errors.js';
import { jsonEqual } from '../../api/json.js';
import { bearerCredentials, type Connection, type Endpoint } from '../../kube/connection.js';
import { isSameAccount } from '../../token/stored-token.js';

/** These would run a program or read a file in the operator's pod, or act as someone else. */
const REFUSED_FIELDS: readonly string[] = [
  'exec',
  'auth-provider',
  'tokenFile',
  'client-certificate',
  'client-key',
  'certificate-authority',
  'as',
];

/** The kubeconfig is well formed, but needs more than its own text. */
export class RefusedFieldError extends UserError {
  constructor(readonly field: string) {
    super(
      `The kubeconfig uses "${field}". A stored kubeconfig must hold its own token or certificate, with no plug-in, file path or impersonation.`,
    );
  }
}

const text = z.string().optional();
const clusterSchema = z.looseObject({
  server: z.string(),
  'certificate-authority-data': text,
  'tls-server-name': text,
  'proxy-url': text,
  'insecure-skip-tls-verify': z.boolean().optional(),
});
const userSchema = z.looseObject({ token: text, 'client-certificate-data': text, 'client-key-data': text });
const fileSchema = z.object({
  'current-context': z.string(),
  clusters: z.array(z.object({ name: z.string(), cluster: clusterSchema })),
  users: z.array(z.object({ name: z.string(), user: userSchema })),
  contexts: z.array(
    z.object({ name: z.string(), context: z.object({ cluster: z.string(), user: z.string() }) }),
  ),
});

export interface StoredKubeconfig {
  readonly endpoint: Endpoint;
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
}

export const decode = (base64: string | undefined): string | undefined =>
  base64 ? Buffer.from(base64, 'base64').toString() : undefined;
export const isHttpUrl = (url: string): boolean => /^https?:\/\//.test(url) && URL.canParse(url);

function readFile(source: string): z.infer<typeof fileSchema> {
  let document: unknown;
  try {
    document = parseYaml(source, { prettyErrors: false, merge: true, logLevel: 'error' });
  } catch {
    // The parser's message may quote a token.
    throw new UserError('The kubeconfig is not valid YAML.');
  }
  const result = fileSchema.safeParse(document);
  if (result.success) return result.data;
  const fields = result.error.issues.slice(0, 5).map(({ path }) => path.join('.') || 'the top level');
  throw new UserError(`The kubeconfig is malformed at ${fields.join(', ')}.`);
}

/** Takes only what is in the text itself. It throws a `UserError` that quotes no value. */
export function parseStoredKubeconfig(source: string): StoredKubeconfig {
  const file = readFile(source);
  const stanzas = [...file.clusters.map(({ cluster }) => cluster), ...file.users.map(({ user }) => user)];
  const refused = REFUSED_FIELDS.find((field) => stanzas.some((stanza) => Boolean(stanza[field])));
  if (refused) throw new RefusedFieldError(refused);

  const context = file.contexts.find(({ name }) => name === file['current-context'])?.context;
  const cluster = file.clusters.find(({ name }) => name === context?.cluster)?.cluster;
  const user = file.users.find(({ name }) => name === context?.user)?.user;
  if (!cluster || !user)
    throw new UserError("The kubeconfig's current context does not name a cluster and a user.");
  const { server, 'proxy-url': proxyUrl } = cluster;
  if (!isHttpUrl(server)) throw new UserError("The kubeconfig's server is not an HTTP or HTTPS URL.");
  if (proxyUrl && !isHttpUrl(proxyUrl))
    throw new UserError("The kubeconfig's proxy is not an HTTP or HTTPS URL.");
  const [cert, key] = [decode(user['client-certificate-data']), decode(user['client-key-data'])];
  if (!user.token && !(cert && key))
    throw new UserError('The kubeconfig has neither a token nor a client certificate with its key.');
  return {
    endpoint: {
      server,
      proxyUrl,
      ca: decode(cluster['certificate-authority-data']),
      serverName: cluster['tls-server-name'],
      skipTlsVerify: cluster['insecure-skip-tls-verify'],
    },
    token: user.token?.trim(),
    cert,
    key,
  };
}

export function connectionOf({ endpoint, token, cert, key }: StoredKubeconfig): Connection {
  if (token) return { endpoint, credentials: bearerCredentials(() => token) };
  const credentials = { headers: {}, cert, key };
  return { endpoint, credentials: { current: () => credentials, reject: () => false } };
}

/** Whether both reach the same server as the same account, so that one token can take the other's place. */
export function isRenewalOf(next: StoredKubeconfig, current: StoredKubeconfig): boolean {
  return (
    jsonEqual({ ...next.endpoint }, { ...current.endpoint }) &&
    isSameAccount(next.token ?? '', current.token ?? '')
  );
}

export function formatStoredKubeconfig(endpoint: Endpoint, token: string): string {
  const name = 'default';
  const cluster = {
    server: endpoint.server,
    'certificate-authority-data': endpoint.ca && Buffer.from(endpoint.ca).toString('base64'),
    'tls-server-name': endpoint.serverName,
    'insecure-skip-tls-verify': endpoint.skipTlsVerify,
    'proxy-url': endpoint.proxyUrl,
  };
  return stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  });
}

/** The `data` of a Secret. */
export function kubeconfigData(endpoint: Endpoint, token: string): { readonly kubeconfig: string } {
  return { kubeconfig: Buffer.from(formatStoredKubeconfig(endpoint, token)).toString('base64') };
}
