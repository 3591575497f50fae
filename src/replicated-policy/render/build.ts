import { stringAt, type JsonObject } from '../../api/json.js';
import type { PatchFailure, Patching } from '../../api/override-spec.js';
import { replicaNameOf, type Policy, type PolicySpec } from '../../api/policy.js';
import { ANNOTATIONS, LABELS } from '../../api/well-known.js';
import { patchDefinitions, type Patched } from '../../placement/overrides/patch-definitions.js';
import type { Target } from '../../placement/targets.js';
import { finishInPieces } from '../../runtime/resumable.js';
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
  /** Their messages are among the `failures` too. */
  readonly patchFailures?: readonly PatchFailure[];
}

/** The one way from a root to a replica. It does no I/O but through `inputs`. */
export async function buildReplica(
  blueprint: Blueprint,
  destination: Destination,
  inputs: RenderInputs,
): Promise<Built | Deferred> {
  if (blueprint.fault !== undefined) return { kind: 'deferred', reason: blueprint.fault, failures: [] };
  const { cluster } = destination;
  const givenIv = destination.iv ?? blueprint.annotations[ANNOTATIONS.encryptionIv];
  const rendered = await renderDefinitions(blueprint, cluster, givenIv, inputs);
  if (rendered.kind === 'deferred') return rendered;

  const { iv, exposedSecrets } = rendered;
  const { patchings } = destination;
  const patched = patchings && (await patch(blueprint.spec, rendered.definitions, patchings, inputs));
  const { definitions } = patched ?? rendered;
  const failures = [...rendered.failures, ...(patched?.failures.map(({ message }) => message) ?? [])];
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
  return { kind: 'built', replica, failures, exposedSecrets, patchFailures: patched?.failures };
}

function patch(
  spec: PolicySpec,
  rendered: Rendered['definitions'],
  patchings: readonly Patching[],
  { schedule, onCost }: RenderInputs,
): Promise<Patched> {
  const written = spec['policy-templates'].map(({ objectDefinition }) => objectDefinition);
  const work = patchDefinitions(
    written.map((definition, index) => rendered[index] ?? definition),
    written.map((definition) => stringAt(definition, 'metadata', 'name')),
    patchings,
    onCost,
  );
  return finishInPieces(work, schedule);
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
