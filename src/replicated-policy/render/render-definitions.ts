import { objectAt, type JsonObject } from '../../api/json.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { encrypt, isValidKey, IV_BYTES, parseIv } from '../../encryption/cipher.js';
import type {
  CompiledDefinition,
  LookupSource,
  RenderEnvironment,
  RenderResult,
} from '../../templates/environment.js';
import { PolicyBudget } from '../../templates/policy-budget.js';
import type { Unusable } from '../../templates/resolvers/account.js';
import { withLookupLimit } from '../limits.js';
import type { CompiledPolicy } from './compiled-policy.js';

/** All that building a replica takes from outside. Each is asked for only if a definition needs it. */
export interface RenderInputs extends Pick<
  RenderEnvironment,
  'now' | 'randomBytes' | 'schedule' | 'onCost' | 'onUnrepeatable'
> {
  readonly resolver: () => Promise<{ readonly kind: 'ready'; readonly lookups: LookupSource } | Unusable>;
  readonly key: () => Promise<Uint8Array>;
}

export interface Rendered {
  readonly kind: 'rendered';
  /** By position in `policy-templates`: `undefined` for a definition that is copied as it is. */
  readonly definitions: readonly (JsonObject | undefined)[];
  readonly iv: string | undefined;
  /** The errors that templates gave. Those definitions are left as written, with the template-error annotation. */
  readonly failures: readonly string[];
  /** Secret values that stand in the result in clear. They must reach no log, Event or status. */
  readonly exposedSecrets: readonly string[];
}

/** Something that a render needs is out of reach for now, or the policy is past a limit, so nothing may be written. */
export interface Deferred {
  readonly kind: 'deferred';
  readonly reason: string;
  readonly failures: readonly string[];
}

/**
 * Renders each definition by itself: one that fails gets the template-error annotation, and does not hide the
 * rest. Past the budget that they share, all get it, since the part that was rendered may be too large to store.
 */
export async function renderDefinitions(
  compiledPolicy: CompiledPolicy,
  cluster: string,
  givenIv: string | undefined,
  inputs: RenderInputs,
): Promise<Rendered | Deferred> {
  const { compiled, spec } = compiledPolicy;
  const rendered = {
    kind: 'rendered',
    definitions: [],
    iv: givenIv,
    failures: [],
    exposedSecrets: [],
  } as const;
  if (!compiled.some(Boolean)) return rendered;
  const withTemplateError = (index: number, message: string): JsonObject =>
    annotate(spec['policy-templates'][index]?.objectDefinition ?? {}, ANNOTATIONS.templateError, message);
  const allWithTemplateError = (message: string): Rendered['definitions'] =>
    compiled.map((template, index) => template && withTemplateError(index, message));

  const resolver = await inputs.resolver();
  if (resolver.kind === 'unusable') {
    if (resolver.transient) return { kind: 'deferred', reason: resolver.message, failures: [] };
    return { ...rendered, definitions: allWithTemplateError(resolver.message) };
  }

  const cipher = compiled.some((template) => template?.usesEncryption)
    ? await cipherFor(givenIv, inputs)
    : undefined;
  const budget = new PolicyBudget();
  const environment: RenderEnvironment = {
    clusterName: cluster,
    policy: compiledPolicy.root,
    scope: compiledPolicy.account ? 'account' : 'confined',
    lookups: compiled.length > 1 ? withLookupLimit(resolver.lookups) : resolver.lookups,
    encrypt: cipher && ((plaintext) => encrypt(plaintext, cipher.key, cipher.ivBytes)),
    now: inputs.now,
    randomBytes: inputs.randomBytes,
    schedule: inputs.schedule,
    onCost: inputs.onCost,
    onUsage: (usage) => budget.charge(usage),
    onUnrepeatable: inputs.onUnrepeatable,
  };

  const definitions: (JsonObject | undefined)[] = [];
  const failures: string[] = [];
  const exposedSecrets = new Set<string>();
  for (const [index, template] of compiled.entries()) {
    if (!template) continue;
    const result = await renderOne(template, environment, cipher);
    if (result.kind === 'transient')
      return { kind: 'deferred', reason: result.message, failures: [...failures, result.message] };
    const { errorMessage } = budget;
    if (errorMessage !== undefined)
      return { ...rendered, definitions: allWithTemplateError(errorMessage), failures: [errorMessage] };
    if (result.kind === 'failed') {
      failures.push(result.message);
      definitions[index] = withTemplateError(index, result.message);
    } else {
      for (const secret of result.exposedSecrets) exposedSecrets.add(secret);
      const needsIv = cipher && (template.usesEncryption || result.encrypted);
      definitions[index] = needsIv
        ? annotate(result.definition, ANNOTATIONS.encryptionIv, cipher.iv)
        : result.definition;
    }
  }
  return {
    kind: 'rendered',
    definitions,
    iv: cipher?.iv ?? givenIv,
    failures,
    exposedSecrets: [...exposedSecrets],
  };
}

interface Cipher {
  readonly key: Uint8Array;
  readonly iv: string;
  readonly ivBytes: Uint8Array;
}

async function cipherFor(givenIv: string | undefined, { key, randomBytes }: RenderInputs): Promise<Cipher> {
  const given = parseIv(givenIv);
  const ivBytes = given ?? randomBytes(IV_BYTES);
  return {
    key: await key(),
    ivBytes,
    iv: given && givenIv ? givenIv : Buffer.from(ivBytes).toString('base64'),
  };
}

function renderOne(
  template: CompiledDefinition,
  environment: RenderEnvironment,
  cipher: Cipher | undefined,
): RenderResult | Promise<RenderResult> {
  if (!template.usesEncryption || !cipher || isValidKey(cipher.key)) return template.render(environment);
  const cause =
    cipher.key.length === 0
      ? 'AESKey must be set to use this encryption mode'
      : `the AES key is invalid: crypto/aes: invalid key size ${cipher.key.length}`;
  return { kind: 'failed', message: `error validating EncryptionConfig: ${cause}` };
}

function annotate(definition: JsonObject, key: string, value: string): JsonObject {
  const annotations = { ...objectAt(definition, 'metadata', 'annotations'), [key]: value };
  return { ...definition, metadata: { ...objectAt(definition, 'metadata'), annotations } };
}
