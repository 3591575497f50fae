import { stringAt, type JsonObject } from '../../api/json.js';
import type { PatchFailure, Patching } from '../../api/override-spec.js';
import { replicaNameOf, type Policy, type PolicySpec } from '../../api/policy.js';
import { ANNOTATIONS, LABELS } from '../../api/well-known.js';
import { patchDefinitions, type Patched } from '../../placement/overrides/patch-definitions.js';
import type { ClusterTarget } from '../../placement/targets.js';
import { finish, finishInPieces, type Resumable } from '../../runtime/resumable.js';
import type { CompiledPolicy } from './compiled-policy.js';
import { renderDefinitions, type Deferred, type Rendered, type RenderInputs } from './render-definitions.js';

export interface Destination extends ClusterTarget {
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
  compiledPolicy: CompiledPolicy,
  destination: Destination,
  inputs: RenderInputs,
): Promise<Built | Deferred> {
  if (compiledPolicy.errorMessage !== undefined)
    return { kind: 'deferred', reason: compiledPolicy.errorMessage, failures: [] };
  const { cluster } = destination;
  const givenIv = destination.iv ?? compiledPolicy.annotations[ANNOTATIONS.encryptionIv];
  const rendered = await renderDefinitions(compiledPolicy, cluster, givenIv, inputs);
  if (rendered.kind === 'deferred') return rendered;

  const { iv, exposedSecrets } = rendered;
  const { patchings } = destination;
  const patched =
    patchings &&
    (await finishInPieces(
      patch(compiledPolicy.spec, rendered.definitions, patchings, inputs.onCost),
      inputs.schedule,
    ));
  const { definitions } = patched ?? rendered;
  const failures = [...rendered.failures, ...(patched?.failures.map(({ message }) => message) ?? [])];
  const name = replicaNameOf(compiledPolicy.root);
  const replica = {
    namespace: cluster,
    name,
    labels: {
      ...compiledPolicy.labels,
      [LABELS.rootPolicy]: name,
      [LABELS.clusterName]: cluster,
      [LABELS.clusterNamespace]: cluster,
    },
    annotations:
      iv === undefined
        ? compiledPolicy.annotations
        : { ...compiledPolicy.annotations, [ANNOTATIONS.encryptionIv]: iv },
    spec: withOverride(withDefinitions(compiledPolicy.spec, definitions), destination),
  };
  return { kind: 'built', replica, failures, exposedSecrets, patchFailures: patched?.failures };
}

/** The spec that `buildReplica` gives a target, with its hub templates left as they are written. */
export function unrenderedSpecFor(spec: PolicySpec, target: ClusterTarget): PolicySpec {
  const patched = target.patchings && finish(patch(spec, [], target.patchings));
  return withOverride(withDefinitions(spec, patched?.definitions ?? []), target);
}

function patch(
  spec: PolicySpec,
  rendered: Rendered['definitions'],
  patchings: readonly Patching[],
  onCost?: RenderInputs['onCost'],
): Resumable<Patched> {
  const written = spec['policy-templates'].map(({ objectDefinition }) => objectDefinition);
  return patchDefinitions(
    written.map((definition, index) => rendered[index] ?? definition),
    written.map((definition) => stringAt(definition, 'metadata', 'name')),
    patchings,
    onCost,
  );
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
function withOverride(spec: PolicySpec, { remediationAction }: ClusterTarget): PolicySpec {
  return !remediationAction || spec.remediationAction?.toLowerCase() === 'enforce'
    ? spec
    : { ...spec, remediationAction };
}
