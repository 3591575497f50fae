import type { JsonObject } from '../../api/json.js';
import { keysOf } from '../../encryption/key-secret.js';
import { redactText, typedSecretsOf } from '../../encryption/redaction/redact.js';
import type { Evaluation, Member } from '../providers/provider.js';
import type { SyncerContext } from './context.js';
import { hubHasReplica } from './hub-check.js';
import type { Replica } from './replica.js';

interface EvaluationInputs {
  readonly replica: Replica;
  readonly name: string;
  readonly definition: JsonObject;
  readonly member: Member;
  readonly signal: AbortSignal;
}

/** The evaluation of a template that has no record, and so no state and nothing to remember. */
export function evaluationOf(
  { options, keys }: SyncerContext,
  { replica, name, definition, member, signal }: EvaluationInputs,
): Evaluation & { readonly secrets: readonly string[] } {
  const { cluster, claims, runtime } = options;
  const [keySecret] = keys.store.values();
  return {
    cluster,
    replica: replica.name,
    definition,
    generation: 1,
    state: undefined,
    member,
    keys: keysOf(keySecret),
    // A provider redacts what it decrypts or looks up. What stands in the definition in clear is hidden for all.
    secrets: [...typedSecretsOf(definition), ...replica.lookedUp],
    clusterClaims: claims && (() => claims.read(signal)),
    now: runtime.clock.now(),
    log: runtime.log.child({ policy: replica.name, template: name }),
    signal,
    isCurrent: () => hubHasReplica(options, replica, signal),
    remember: () => undefined,
  };
}

/** Changes the error in place: it goes on to the log, and its class decides how it is retried. */
export function redactError(error: unknown, secrets: readonly string[]): void {
  if (!(error instanceof Error) || redactText(error.message, secrets) === error.message) return;
  error.stack &&= redactText(error.stack, secrets);
  error.message = redactText(error.message, secrets);
}
