import { randomBytes } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { encodeJson } from '../../api/json-codec.js';
import { heapSizeOf } from '../../api/json-size.js';
import { jsonEqual, type JsonObject } from '../../api/json.js';
import type { PolicySpec } from '../../api/policy.js';
import { templateNameOf } from '../../api/replica-outcome.js';
import { IV_BYTES } from '../../encryption/cipher.js';
import { buildReplica, type Destination } from '../../replicated-policy/render/build.js';
import type { CompiledPolicy } from '../../replicated-policy/render/compiled-policy.js';
import type { RenderInputs } from '../../replicated-policy/render/render-definitions.js';
import type { LookupSource } from '../../templates/environment.js';
import { PolicyBudget } from '../../templates/policy-budget.js';
import type { CellFacts, Expectation } from './facts.js';
import { ReadRecorder } from './read-recorder.js';

const KEY_BYTES = 32;

/** The cluster's key is never read. A stand-in lets a template that encrypts run to its end. */
const INPUTS: RenderInputs = {
  resolver: () => Promise.reject(new Error('nothing is to be rendered')),
  key: () => Promise.resolve(randomBytes(KEY_BYTES)),
  now: Date.now,
  randomBytes,
};

/** The replica without its hub templates, which costs no render. */
export async function expectUnrendered(
  compiledPolicy: CompiledPolicy,
  destination: Destination,
): Promise<Expectation> {
  const built = await buildReplica({ ...compiledPolicy, compiled: [] }, destination, INPUTS);
  return {
    spec: built.kind === 'built' ? built.replica.spec : compiledPolicy.spec,
    unknown: new Set(compiledPolicy.compiled.flatMap((template, index) => (template ? [index] : []))),
  };
}

/** `undefined` unless the definition renders, and comes out the same whenever it does. */
async function renderOne(
  compiledPolicy: CompiledPolicy,
  index: number,
  destination: Destination,
  lookups: LookupSource,
): Promise<JsonObject | undefined> {
  const alone = {
    ...compiledPolicy,
    compiled: compiledPolicy.compiled.map((item, at) => (at === index ? item : undefined)),
  };
  const iv = Buffer.alloc(IV_BYTES).toString('base64');
  let varies = compiledPolicy.compiled[index]?.usesEncryption === true;
  const varying = <T>(value: T): T => {
    varies = true;
    return value;
  };
  const render = async (): Promise<JsonObject | undefined> => {
    const built = await buildReplica(
      alone,
      { ...destination, iv },
      {
        ...INPUTS,
        resolver: () => Promise.resolve({ kind: 'ready', lookups }),
        now: () => varying(Date.now()),
        randomBytes: (length) => varying(randomBytes(length)),
      },
    );
    if (built.kind === 'deferred' || built.failures.length > 0 || varies) return undefined;
    return built.replica.spec['policy-templates'][index]?.objectDefinition;
  };
  const first = await render();
  // Key generation draws its own randomness, which only a second render shows.
  return first && jsonEqual(first, await render()) ? first : undefined;
}

/** Renders one definition at a time, so that each read has its template. */
export async function expectRendered(
  compiledPolicy: CompiledPolicy,
  destination: Destination,
  lookups: LookupSource,
  signal?: AbortSignal,
): Promise<Pick<CellFacts, 'expected' | 'reads' | 'obstacles'>> {
  const bare = await expectUnrendered(compiledPolicy, destination);
  const unknown = new Set(bare.unknown);
  const templates: PolicySpec['policy-templates'] = [...bare.spec['policy-templates']];
  const recorders: ReadRecorder[] = [];
  const budget = new PolicyBudget();
  for (const [index, template] of templates.entries()) {
    if (!unknown.has(index)) continue;
    await nextTurn();
    signal?.throwIfAborted();
    const source = template.objectDefinition;
    const known = [encodeJson(source), destination.cluster, compiledPolicy.root.namespace];
    const recorder = new ReadRecorder(lookups, templateNameOf(source, index), known);
    recorders.push(recorder);
    const objectDefinition = await renderOne(compiledPolicy, index, destination, recorder);
    if (!objectDefinition) continue;
    budget.charge({ memoryBytes: heapSizeOf(objectDefinition) });
    if (budget.errorMessage !== undefined) break;
    templates[index] = { ...template, objectDefinition };
    unknown.delete(index);
  }
  return {
    expected: { spec: { ...bare.spec, 'policy-templates': templates }, unknown },
    reads: recorders.flatMap(({ reads }) => reads),
    obstacles: recorders.flatMap(({ obstacle }) => obstacle ?? []),
  };
}
