import type { JsonObject } from '../api/json.js';
import { LookupError, RenderSuspended, type RenderEnvironment, type RenderResult } from './environment.js';
import type { CallContext } from './functions/signature.js';
import { lookupFailure } from './hub-reader.js';
import { Budget, LIMITS } from './limits.js';
import { describeError } from './redact.js';
import { Replay } from './replay.js';
import { Secrets } from './secrets.js';
import { TemplateError } from './template-error.js';
import { Output } from './values/export-json.js';

/** A definition as a dialect has parsed it. */
export interface Template {
  readonly typing: CallContext['typing'];
  readonly usesEncryption: boolean;
  /** Synchronous and free of side effects, since it may be stopped and run again. */
  run(context: CallContext, output: Output): JsonObject;
}

/** A run that stops costs at least this, which bounds the number of runs. */
const STEPS_PER_RESTART = 2000;

function runOnce(template: Template, context: CallContext): RenderResult | RenderSuspended {
  const output = new Output(context.budget);
  try {
    return {
      kind: 'rendered',
      definition: template.run(context, output),
      encrypted: context.secrets.isSealedIn(output.strings),
      exposedSecrets: context.secrets.exposedIn(output.strings),
    };
  } catch (error) {
    if (error instanceof RenderSuspended) return error;
    throw error;
  }
}

/** Runs a template of either dialect until no input is missing. Rejects only on a fault of the operator. */
export async function render(template: Template, environment: RenderEnvironment): Promise<RenderResult> {
  const replay = new Replay(environment);
  for (let spent = 0; spent <= LIMITS.stepsWithRestarts;) {
    replay.rewind();
    const budget = new Budget();
    const secrets = new Secrets(environment.encrypt, budget);
    try {
      const outcome = runOnce(template, { typing: template.typing, environment, budget, secrets, replay });
      if (!(outcome instanceof RenderSuspended)) return outcome;
      await outcome.ready;
    } catch (thrown) {
      const error = thrown instanceof LookupError ? lookupFailure(thrown) : thrown;
      if (!(error instanceof TemplateError)) throw error;
      return {
        kind: error.transient ? 'transient' : 'failed',
        message: describeError(error, secrets.spellings()),
      };
    }
    spent += budget.steps + STEPS_PER_RESTART;
  }
  // How often a render stops depends on what was cached, so this says nothing about the template.
  return { kind: 'transient', message: 'the template is still waiting for the objects that it looks up' };
}
