import { z } from 'zod';
import type { JsonObject } from '../../../api/json.js';
import { keyOf, labelsOf, versionOf } from '../../../api/object.js';
import { SECRETS } from '../../../api/resources.js';
import type { KubeClient } from '../../../kube/client.js';
import { decode, isHttpUrl } from '../../sync-target/stored-kubeconfig.js';
import {
  failed,
  needsMore,
  NO_CREDENTIAL,
  skipped,
  textAt,
  type Access,
  type Candidate,
} from './candidate.js';

const CLUSTER_SECRETS = 'argocd.argoproj.io/secret-type=cluster';
const USUAL_NAMESPACE = 'argocd';
const IN_CLUSTER = /^kubernetes\.default(\.svc(\.cluster\.local)?)?\.?$/;

const text = z.string().nullish();
const configSchema = z.object({
  bearerToken: text,
  proxyUrl: text,
  execProviderConfig: z.unknown().optional(),
  awsAuthConfig: z.unknown().optional(),
  tlsClientConfig: z
    .object({
      insecure: z.boolean().nullish(),
      serverName: text,
      caData: text,
      certData: text,
      keyData: text,
    })
    .nullish(),
});

export interface ArgoScope {
  /** Without any, all are searched and only Argo CD's usual one is trusted. */
  readonly namespaces: readonly string[];
  readonly projectClusters: boolean;
}

function accessOf(server: string, configText: string): Access {
  let document: unknown;
  try {
    document = JSON.parse(configText);
  } catch {
    // The parser's message may quote a token.
    return failed('Its config is not valid JSON.');
  }
  const { data: config, error } = configSchema.safeParse(document);
  if (!config)
    return failed(`Its config is malformed at ${error.issues[0]?.path.join('.') || 'the top level'}.`);
  const plugIn = (['execProviderConfig', 'awsAuthConfig'] as const).find((field) => Boolean(config[field]));
  if (plugIn) return needsMore('a credential plug-in', plugIn);
  const { bearerToken, proxyUrl, tlsClientConfig: tls } = config;
  if (proxyUrl && !isHttpUrl(proxyUrl)) return failed('Its proxyUrl is not an HTTP or HTTPS URL.');
  const [ca, cert, key] = [tls?.caData, tls?.certData, tls?.keyData].map((data) => decode(data ?? undefined));
  const token = bearerToken?.trim() || undefined;
  if (!token && !(cert && key)) return NO_CREDENTIAL;
  const endpoint = {
    server,
    ca,
    proxyUrl: proxyUrl || undefined,
    serverName: tls?.serverName || undefined,
    skipTlsVerify: tls?.insecure || undefined,
  };
  return { kind: 'usable', kubeconfig: { endpoint, token, cert, key } };
}

/** Whoever writes such a Secret chooses the server and its labels, and so which policies and Secrets go there. */
export function argoCandidate(secret: JsonObject, { namespaces, projectClusters }: ArgoScope): Candidate {
  const version = versionOf(secret);
  const given = textAt(secret, 'server')?.trim() ?? '';
  const server = given.includes('://') ? given : `https://${given}`;
  const host = isHttpUrl(server) ? new URL(server).hostname : undefined;
  const access = (): Access => {
    if (namespaces.length === 0 && version.namespace !== USUAL_NAMESPACE)
      return skipped(
        `It is not in the namespace ${USUAL_NAMESPACE}. To trust it, pass --namespace ${version.namespace}.`,
      );
    if (textAt(secret, 'project') && !projectClusters)
      return skipped(
        'It belongs to a project, whose users can add clusters. To trust them, pass --project-clusters.',
      );
    if (host === undefined) return failed('Its server is missing, or is not an HTTP or HTTPS URL.');
    if (IN_CLUSTER.test(host))
      return skipped(
        'It is the cluster that Argo CD runs on. If that is to be a member, use "cluster join".',
      );
    return accessOf(server, textAt(secret, 'config') ?? '{}');
  };
  const name = textAt(secret, 'name')?.trim();
  return {
    tool: 'argocd',
    source: keyOf(version),
    // Argo CD names a cluster after its URL if it has no other name, and a URL may hold a password.
    name: name && !name.includes('://') ? name : (host ?? version.name),
    labels: labelsOf(secret),
    access: access(),
  };
}

export async function findInArgo(
  client: KubeClient,
  scope: ArgoScope,
  signal: AbortSignal,
): Promise<Candidate[]> {
  const candidates: Candidate[] = [];
  for (const namespace of scope.namespaces.length > 0 ? scope.namespaces : [undefined]) {
    for (const secret of await client.list(SECRETS, { namespace, labelSelector: CLUSTER_SECRETS, signal }))
      candidates.push(argoCandidate(secret, scope));
  }
  return candidates;
}
