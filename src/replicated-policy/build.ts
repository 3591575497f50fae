import type { JsonObject } from '../api/json.js';
import { replicaNameOf, type Policy, type PolicySpec } from '../api/policy.js';
import { ANNOTATIONS, LABELS } from '../api/well-known.js';
import type { Target } from '../placement/resolve.js';
import type { Blueprint } from './blueprint.js';
import { renderDefinitions, type Deferred, type Rendered, type RenderInputs } from './render-definitions.js';

export interface Destination extends Target {
  readonly cluster: string;
  /** The IV annotation of the replica that is there now. Keeping it keeps the ciphertext stable. */
  readonly iv?: string;
}

export interface Built extends Pick<Rendered, 'failures' | 'exposedSecrets'> {
  readonly kind: 'built';
  readonly replica: Policy;
}

/** The one way from a root to a replica. It does no I/O but through `inputs`. */
export async function buildReplica(
  blueprint: Blueprint,
  destination: Destination,
  inputs: RenderInputs,
): Promise<Built | Deferred> {
  const { cluster } = destination;
  const givenIv = destination.iv ?? blueprint.annotations[ANNOTATIONS.encryptionIv];
  const rendered = await renderDefinitions(blueprint, cluster, givenIv, inputs);
  if (rendered.kind === 'deferred') return rendered;

  const { definitions, iv, failures, exposedSecrets } = rendered;
  const name = replicaNameOf(blueprint.root);
  const replica = {
    namespace: cluster,
    name,
    labels: {
      ...blueprint.labels,
      [LABELS.rootPolicy]: name,
      [LABELS.clusterName]: cluster,
      [LABELS.clusterNamespace]: cluster,
    },
    annotations:
      iv === undefined ? blueprint.annotations : { ...blueprint.annotations, [ANNOTATIONS.encryptionIv]: iv },
    spec: withOverride(withDefinitions(blueprint.spec, definitions), destination),
  };
  return { kind: 'built', replica, failures, exposedSecrets };
}

function withDefinitions(spec: PolicySpec, definitions: readonly (JsonObject | undefined)[]): PolicySpec {
  if (definitions.length === 0) return spec;
  const templates = spec['policy-templates'].map((template, index) => {
    const objectDefinition = definitions[index];
    return objectDefinition ? { ...template, objectDefinition } : template;
  });
  return { ...spec, 'policy-templates': templates };
}

/** A root that already enforces keeps its own spelling. */
function withOverride(spec: PolicySpec, { remediationAction }: Target): PolicySpec {
  return !remediationAction || spec.remediationAction?.toLowerCase() === 'enforce'
    ? spec
    : { ...spec, remediationAction };
}
