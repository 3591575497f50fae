import { heapSizeOf } from '../api/json-size.js';
import type { JsonObject } from '../api/json.js';
import { describeError } from './describe-error.js';
import {
  LookupError,
  RenderSuspended,
  type CompiledDefinition,
  type PolicyMetadata,
  type RenderEnvironment,
  type RenderResult,
} from './environment.js';
import type { CallContext } from './functions/signature.js';
import { Output } from './go/values/export-json.js';
import { lookupFailure } from './hub-reader.js';
import { Budget, LIMITS, STEPS_PER_MS } from './limits.js';
import type { Usage } from './policy-budget.js';
import { Replay } from './replay.js';
import { Secrets } from './secrets.js';
import { TemplateError } from './template-error.js';

/** A definition as a dialect has parsed it. */
export interface ParsedDefinition {
  readonly typing: CallContext['typing'];
  readonly usesEncryption: boolean;
  /** Synchronous and free of side effects, since it may be stopped and run again. */
  run(context: CallContext, output: Output): JsonObject;
}

/** A run that stops costs at least this, which bounds the number of runs. */
const STEPS_PER_RESTART = 2000;
/** Output is hashed, encoded, sent and read back, all on the main thread. */
const OUTPUT_BYTES_PER_MS = 64 * 1024;
/** Part of a string keeps all of it in memory, so the result of a run that made more than this is copied. */
const MAX_SHARED_BYTES = 64 * 1024;

type Failure = Exclude<RenderResult, { kind: 'rendered' }>;

function runOnce(template: ParsedDefinition, context: CallContext): RenderResult {
  const output = new Output(context.budget);
  return {
    kind: 'rendered',
    definition: template.run(context, output),
    encrypted: context.secrets.isSealedIn(output.strings),
    exposedSecrets: context.secrets.exposedIn(output.strings),
  };
}

/** Runs `work` until no input is missing. Rejects only on a bug in the operator. */
export async function runToEnd<T>(
  typing: CallContext['typing'],
  environment: RenderEnvironment,
  work: (context: CallContext) => T,
  replay: Replay = new Replay(environment),
): Promise<T | Failure> {
  const deadline = performance.now() + LIMITS.wallClockMs;
  for (let spent = 0; spent <= LIMITS.stepsWithRestarts && performance.now() < deadline;) {
    replay.rewind();
    const [budget, costBefore] = [new Budget(), replay.cost];
    const secrets = new Secrets(environment.encrypt, budget);
    const run = (): T | RenderSuspended => {
      try {
        return work({ typing, environment, budget, secrets, replay });
      } catch (error) {
        if (error instanceof RenderSuspended) return error;
        throw error;
      } finally {
        environment.onCost?.(budget.allSteps / STEPS_PER_MS + replay.cost - costBefore);
      }
    };
    try {
      const outcome = environment.schedule ? await environment.schedule(run) : run();
      if (!(outcome instanceof RenderSuspended)) return outcome;
      await outcome.ready;
    } catch (thrown) {
      const error = thrown instanceof LookupError ? lookupFailure(thrown) : thrown;
      if (!(error instanceof TemplateError)) throw error;
      return {
        kind: error.transient ? 'transient' : 'failed',
        message: describeError(error, secrets.values()),
      };
    }
    spent += budget.steps + STEPS_PER_RESTART;
  }
  // How often a render stops depends on what was cached, so this says nothing about the template.
  return { kind: 'transient', message: 'the template is still waiting for the objects that it looks up' };
}

/** The same environment, which tells when a render takes from it anything that can differ between clusters. */
function observed(environment: RenderEnvironment, onUse: () => void): RenderEnvironment {
  const { encrypt, now, randomBytes } = environment;
  const used = <T>(value: T): T => {
    onUse();
    return value;
  };
  return {
    ...environment,
    get clusterName() {
      return used(environment.clusterName);
    },
    get lookups() {
      return used(environment.lookups);
    },
    encrypt: encrypt && ((plaintext) => used(encrypt(plaintext))),
    now: () => used(now()),
    randomBytes: (length) => used(randomBytes(length)),
  };
}

interface Measured {
  readonly result: RenderResult;
  readonly usage: Usage;
}

async function renderMeasured(template: ParsedDefinition, environment: RenderEnvironment): Promise<Measured> {
  const replay = new Replay(environment);
  let budget = new Budget();
  const run = (context: CallContext): RenderResult => {
    budget = context.budget;
    return runOnce(template, context);
  };
  const result = await runToEnd(template.typing, environment, run, replay);
  const outputBytes = result.kind === 'rendered' ? budget.outputBytes : 0;
  if (outputBytes > 0) environment.onCost?.(outputBytes / OUTPUT_BYTES_PER_MS);
  return {
    result: budget.allocatedBytes > MAX_SHARED_BYTES ? structuredClone(result) : result,
    usage: {
      steps: budget.nominalSteps,
      costlyWork: replay.cost,
      outputBytes,
      memoryBytes: heapSizeOf(result),
    },
  };
}

/**
 * Renders a template for any number of clusters. A failure that took nothing from its cluster is the same for
 * all, so a runaway loop is run once and not thousands of times.
 */
export function rendererOf(template: ParsedDefinition): CompiledDefinition['render'] {
  let universal: (Measured & { readonly policy: PolicyMetadata }) | undefined;
  let isParticular = false;
  return async (environment) => {
    const { policy } = environment;
    const { result, usage } =
      universal?.policy === policy
        ? universal
        : await renderMeasured(
            template,
            isParticular ? environment : observed(environment, () => (isParticular = true)),
          );
    if (!isParticular && result.kind === 'failed') universal = { policy, result, usage };
    environment.onUsage?.(usage);
    return result;
  };
}
