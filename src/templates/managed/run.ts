import { describeError } from '../describe-error.js';
import type { RenderEnvironment } from '../environment.js';
import type { CallContext } from '../functions/signature.js';
import type { Bytes } from '../go/values/bytes.js';
import { runToEnd } from '../render.js';
import { TemplateError } from '../template-error.js';
import { ObjectSkipped } from './dialect.js';
import type { ManagedEnvironment, ManagedResult } from './environment.js';

/** RBAC alone limits what a member's template reads, and it has no use for the hub's cluster and policy. */
const UNCONFINED: Pick<RenderEnvironment, 'scope' | 'clusterName' | 'policy'> = {
  scope: 'account',
  clusterName: '',
  policy: { name: '', namespace: '' },
};

/** Runs `work` under the hub's limits and redaction, with no key to encrypt with. */
export function runOnMember<T>(
  { lookups, now, randomBytes, schedule, onCost }: ManagedEnvironment,
  plaintexts: readonly Bytes[],
  work: (context: CallContext) => T,
): Promise<ManagedResult<T>> {
  return runToEnd(
    'go',
    { ...UNCONFINED, lookups, now, randomBytes, schedule, onCost },
    (context): ManagedResult<T> => {
      for (const plaintext of plaintexts) context.secrets.noteSeen(plaintext);
      try {
        const value = work(context);
        return { kind: 'rendered', value, secrets: context.secrets.values() };
      } catch (error) {
        if (error instanceof ObjectSkipped) return { kind: 'skipped' };
        throw error;
      }
    },
  );
}

/** For a failure ahead of any run, which has only the source to quote. */
export function failureOf(error: unknown): ManagedResult<never> {
  const message =
    error instanceof TemplateError ? describeError(error) : `failed to parse the template: ${String(error)}`;
  return { kind: 'failed', message };
}
