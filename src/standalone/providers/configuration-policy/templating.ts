import { createHash, randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { spellsTrue } from '../../../api/boolean.js';
import { MARKER_PREFIX } from '../../../api/ciphertext.js';
import { encodeJson } from '../../../api/json-codec.js';
import { jsonEqual, valueAt, type Json, type JsonObject } from '../../../api/json.js';
import { ANNOTATIONS, KEY_SECRET_NAME } from '../../../api/well-known.js';
import { redactText } from '../../../encryption/redaction/redact.js';
import type { TemplateOptions } from '../../../templates/environment.js';
import {
  compileObjectDefinition,
  compileRawTemplates,
  parseRawTemplates,
  UNRESOLVED_HUB_TEMPLATE,
} from '../../../templates/managed/compile.js';
import type {
  Decryption,
  ManagedEnvironment,
  ManagedResult,
  ManagedTemplate,
  TargetObject,
} from '../../../templates/managed/environment.js';
import { lookupsThrough } from '../../member-cache/lookups.js';
import type { Evaluation, MemberReader } from '../provider.js';
import { COUNTERS, type EvaluationBudget } from './budget.js';
import { violation, type Condition } from './outcome.js';
import { parseEntries, type ConfigurationPolicy, type ObjectTemplate } from './spec.js';

/** Of source text, over all members. */
const MAX_COMPILED_LENGTH = 4_000_000;
const BASE64 = /^(?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;

export type Rendered<T> = Exclude<ManagedResult<T>, { kind: 'transient' }>;
export type Render<T> = (target?: TargetObject) => Promise<Rendered<T>>;

interface Entries {
  readonly entries: readonly ObjectTemplate[];
  /** What the raw form read from Secrets or decrypted, which counts for every entry. */
  readonly secrets: readonly string[];
}

export function templateError(message: string): Condition {
  return violation('Error processing template', message);
}

export function digestOf(...parts: readonly (string | Uint8Array)[]): string {
  return parts
    .reduce((hash, part) => hash.update(`${part.length}:`).update(part), createHash('sha256'))
    .digest('base64');
}

/** Compiled templates, by their text and the keys that decrypted it. */
export class Compiler {
  readonly #definitions = new LRUCache<string, { template?: ManagedTemplate<JsonObject> }>({
    maxSize: MAX_COMPILED_LENGTH,
  });
  readonly #raw = new LRUCache<string, ManagedTemplate<Json>>({ maxSize: MAX_COMPILED_LENGTH });

  constructor(readonly options: TemplateOptions) {}

  definition(definition: JsonObject, decryption?: Decryption): ManagedTemplate<JsonObject> | undefined {
    const text = encodeJson(definition);
    if (!text.includes('{{') && !text.includes(MARKER_PREFIX)) return undefined;
    const compile = (): { template?: ManagedTemplate<JsonObject> } => ({
      template: compileObjectDefinition(definition, this.options, decryption),
    });
    return cached(this.#definitions, text, decryption, compile).template;
  }

  raw(text: string, decryption?: Decryption): ManagedTemplate<Json> {
    return cached(this.#raw, text, decryption, () => compileRawTemplates(text, this.options, decryption));
  }
}

function cached<T extends object>(
  cache: LRUCache<string, T>,
  text: string,
  decryption: Decryption | undefined,
  compile: () => T,
): T {
  const key = digestOf(text, ...(decryption ? [decryption.iv, ...decryption.keys] : []));
  const known = cache.get(key);
  if (known) return known;
  const compiled = compile();
  cache.set(key, compiled, { size: text.length + 200 });
  return compiled;
}

/** The templates of one policy, for the length of one evaluation. */
export class Templating {
  readonly #disabled: boolean;
  readonly #decryption: Decryption | undefined;
  /** What stops every template of the policy. */
  readonly #errorMessage: string | undefined;

  constructor(
    private readonly policy: ConfigurationPolicy,
    private readonly evaluation: Evaluation,
    private readonly compiler: Compiler,
    private readonly budget: EvaluationBudget,
  ) {
    const { definition, keys, cluster } = evaluation;
    const annotations = policy.metadata.annotations ?? {};
    const iv = annotations[ANNOTATIONS.encryptionIv];
    this.#disabled = spellsTrue(annotations[ANNOTATIONS.disableTemplates]);
    if (this.#disabled) return;
    const text =
      policy.spec['object-templates-raw'] ??
      encodeJson(valueAt(definition, 'spec', 'object-templates') ?? []);
    if (text.includes('{{hub')) {
      this.#errorMessage = UNRESOLVED_HUB_TEMPLATE;
    } else if (iv && text.includes(MARKER_PREFIX)) {
      this.#decryption = { iv: Buffer.from(iv, 'base64'), keys };
      if (keys.length === 0)
        this.#errorMessage = `failed to get the encryption key from Secret ${cluster}/${KEY_SECRET_NAME}: secrets "${KEY_SECRET_NAME}" not found`;
      else if (!BASE64.test(iv))
        this.#errorMessage = `the policy annotation of "${ANNOTATIONS.encryptionIv}" is not Base64: illegal base64 data`;
    }
  }

  get decrypts(): boolean {
    return this.#decryption !== undefined;
  }

  async entries(reader: MemberReader): Promise<Entries | { readonly failure: Condition }> {
    if (this.#errorMessage) return { failure: templateError(this.#errorMessage) };
    const { 'object-templates': listed = [], 'object-templates-raw': raw } = this.policy.spec;
    if (raw === undefined) return { entries: listed, secrets: [] };
    this.budget.spend('templateSteps', raw.length);
    const result = this.#disabled
      ? await this.budget.hold(() => this.budget.run(() => parseRawTemplates(raw)))
      : await this.#bind(await this.budget.run(() => this.compiler.raw(raw, this.#decryption)), reader)();
    if (result.kind !== 'rendered')
      return {
        failure: templateError('message' in result ? result.message : 'skipObject is not available here'),
      };
    const entries = await this.budget.run(() => parseEntries(result.value));
    return typeof entries === 'string'
      ? {
          failure: templateError(
            `Error parsing object-templates-raw YAML: ${redactText(entries, result.secrets)}`,
          ),
        }
      : { entries, secrets: result.secrets };
  }

  /** `undefined` where the definition stands as it is. What the raw form gave is not rendered again. */
  async renderer(definition: JsonObject, reader: MemberReader): Promise<Render<JsonObject> | undefined> {
    if (this.#disabled || this.policy.spec['object-templates-raw'] !== undefined) return undefined;
    const template = await this.budget.run(() => this.compiler.definition(definition, this.#decryption));
    return template && this.#bind(template, reader);
  }

  #bind<T>(template: ManagedTemplate<T>, reader: MemberReader): Render<T> {
    const { now } = this.evaluation;
    const { budget } = this;
    const lookups = lookupsThrough(this.evaluation, budget.holding(reader));
    let secrets: readonly string[] = [];
    return (target) =>
      budget.hold(async () => {
        const result = await template.render({
          ...paidFrom(budget),
          lookups,
          now: () => now,
          randomBytes,
          target,
        });
        // A lookup that went past the budget looks like a member that did not answer.
        budget.check();
        if (result.kind === 'transient') throw new Error(result.message);
        if (result.kind !== 'rendered') return result;
        // Targets that read the same secrets share one list, and with it what redaction works out from it.
        if (!jsonEqual(result.secrets, secrets)) secrets = result.secrets;
        return { ...result, secrets };
      });
  }
}

/** Makes a render take its turn, and count against the evaluation's budget. */
export function paidFrom(budget: EvaluationBudget): Pick<ManagedEnvironment, 'schedule' | 'onCost'> {
  return {
    schedule: (run) => budget.run(run),
    onCost: (costMs) => budget.note('templateSteps', costMs * COUNTERS.templateSteps.perMs),
  };
}
