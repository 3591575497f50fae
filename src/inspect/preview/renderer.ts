import { randomBytes } from 'node:crypto';
import { encodeJson } from '../../api/json-codec.js';
import type { JsonObject } from '../../api/json.js';
import type { Policy } from '../../api/policy.js';
import { POLICIES, SECRETS } from '../../api/resources.js';
import { ANNOTATIONS, KEY_SECRET_NAME } from '../../api/well-known.js';
import { generateEncryptionKey, isValidKey, IV_BYTES, parseIv } from '../../encryption/cipher.js';
import { parseKeySecret } from '../../encryption/key-secret.js';
import { decoyOf, maskCiphertext, secretMask, type LineMask } from '../../encryption/redaction/mask.js';
import { withHistoryIds } from '../../hub/history-ids.js';
import { unlessForbidden } from '../../kube/errors.js';
import { nameError } from '../../replicated-policy/limits.js';
import { buildReplica, type Built, type Destination } from '../../replicated-policy/render/build.js';
import { compilePolicy, type CompiledPolicy } from '../../replicated-policy/render/compiled-policy.js';
import type { Deferred } from '../../replicated-policy/render/render-definitions.js';
import type { LookupSource, TemplateOptions } from '../../templates/environment.js';
import { setMembersOf, type HubView } from '../source/hub-view.js';

const SECRET_DEPENDENT_FAILURE = "a template failed on a Secret's value, so its message is not shown";
/** Far enough for every field of a date to differ. */
const MUCH_LATER_MS = (((400 * 24 + 13) * 60 + 31) * 60 + 17) * 1000 + 123;
const STAND_IN_KEY = generateEncryptionKey();
const STAND_IN_IV = Buffer.alloc(IV_BYTES).toString('base64');

/** The mask of every render that read no Secret, so that such renders can be told by it. */
export const PLAIN_MASK = secretMask([]);

export interface Preview {
  readonly kind: 'preview';
  /** Not to be shown but through `mask`. */
  readonly replica: Policy;
  readonly mask: LineMask;
  readonly failures: readonly string[];
  /** Another render, if the templates use the clock or randomness. */
  readonly variant: Policy | undefined;
  /** It was encrypted with a stand-in, because the caller may not read the cluster's key. */
  readonly keyRefused: boolean;
  readonly exposesSecrets: boolean;
  readonly readFiles: boolean;
}

/** The operator would write nothing, or what it would write cannot be known. */
interface NoPreview {
  readonly kind: 'none';
  readonly reason: string;
}

/** A first render, which is not to be shown. `finish` makes the further ones that tell what varies or is secret. */
interface Draft {
  readonly kind: 'draft';
  readonly readFiles: boolean;
  readonly finish: () => Promise<Preview>;
}

interface PreviewRendererOptions {
  readonly templates: TemplateOptions;
  /** Ciphertext is masked, so the cluster's own key matters only for a comparison. */
  readonly realKeys: boolean;
}

/** A replica as a manifest, without history ids. */
export function manifestOf(replica: Policy): JsonObject {
  const { namespace, name, labels, annotations, spec } = withHistoryIds(replica, {
    parent: undefined,
    templates: [],
  });
  const { apiVersion, kind } = POLICIES;
  return { apiVersion, kind, metadata: { name, namespace, labels, annotations }, spec };
}

/** A message that other Secret values do not give may quote them, in a form that no redaction knows. */
function shown(message: string, decoy: Built | Deferred | undefined): string {
  return !decoy || decoy.failures.includes(message) ? maskCiphertext(message) : SECRET_DEPENDENT_FAILURE;
}

/** The one step from a target to its replica. */
export class PreviewRenderer {
  readonly compiledPolicy: CompiledPolicy;
  readonly #view: HubView;
  readonly #options: PreviewRendererOptions;
  readonly #encrypts: boolean;
  /** Key generation has its own source of randomness. */
  readonly #makesKeys: boolean;

  constructor(view: HubView, root: Policy, options: PreviewRendererOptions) {
    this.#view = view;
    this.#options = options;
    this.compiledPolicy = compilePolicy(root, setMembersOf(view, root), options.templates);
    this.#encrypts = this.compiledPolicy.compiled.some((definition) => definition?.usesEncryption);
    this.#makesKeys = encodeJson(root.spec).includes('genPrivateKey');
  }

  async render(destination: Destination): Promise<Preview | NoPreview> {
    const draft = await this.draft(destination);
    return draft.kind === 'none' ? draft : draft.finish();
  }

  /** For a caller that has no use for the preview unless the templates read the files. */
  async draft(destination: Destination): Promise<Draft | NoPreview> {
    const { compiledPolicy } = this;
    const errorMessage = nameError(compiledPolicy.root);
    if (errorMessage) return { kind: 'none', reason: errorMessage };

    const seen = { varies: this.#makesKeys, keyRefused: false, readSecrets: false, readFiles: false };
    const givenIv = destination.iv ?? compiledPolicy.annotations[ANNOTATIONS.encryptionIv];
    const iv = this.#encrypts && !parseIv(givenIv) ? STAND_IN_IV : givenIv;
    const observed = (lookups: LookupSource, disguise: boolean): LookupSource => ({
      isNamespaced: (apiVersion, kind) => lookups.isNamespaced(apiVersion, kind),
      read: (query, part) => {
        const isSecret = query.kind === SECRETS.kind;
        const namespaced = lookups.isNamespaced(query.apiVersion, query.kind);
        seen.readSecrets ||= isSecret;
        seen.readFiles ||= this.#view.files.has({ ...query, namespaced }, query);
        const objects = lookups.read(query, part);
        return isSecret && disguise ? objects.map(decoyOf) : objects;
      },
    });
    let key: Promise<Uint8Array> | undefined;
    const build = (now: number, disguise = false): Promise<Built | Deferred> =>
      buildReplica(
        compiledPolicy,
        { ...destination, iv },
        {
          resolver: async () => {
            const resolver = await this.#view.lookups(compiledPolicy.account);
            return resolver.kind === 'ready'
              ? { kind: 'ready', lookups: observed(resolver.lookups, disguise) }
              : resolver;
          },
          key: () => (key ??= this.#keyOf(destination.cluster, seen)),
          now() {
            seen.varies = true;
            return now;
          },
          randomBytes(length) {
            seen.varies = true;
            return randomBytes(length);
          },
        },
      );

    const now = Date.now();
    const built = await build(now);
    const { varies, readSecrets, ...facts } = seen;
    const buildDecoy = async (): Promise<Built | Deferred | undefined> =>
      readSecrets ? build(now, true) : undefined;
    if (built.kind === 'deferred') {
      const reason = built.failures.length > 0 ? shown(built.reason, await buildDecoy()) : built.reason;
      return { kind: 'none', reason };
    }
    const finish = async (): Promise<Preview> => {
      const { replica, failures, exposedSecrets } = built;
      const variant = varies ? await build(now + MUCH_LATER_MS) : undefined;
      const decoy = await buildDecoy();
      const decoyReplica =
        decoy?.kind === 'built' ? decoy.replica : { ...replica, spec: compiledPolicy.spec };
      const exposesSecrets = exposedSecrets.length > 0;
      return {
        kind: 'preview',
        replica,
        mask:
          decoy || exposesSecrets
            ? secretMask(exposedSecrets, decoy && manifestOf(decoyReplica))
            : PLAIN_MASK,
        failures:
          failures.length > 0 ? failures.map((one) => shown(one, decoy)) : await this.#accountErrors(),
        variant: variant?.kind === 'built' ? variant.replica : undefined,
        exposesSecrets,
        ...facts,
      };
    };
    return { kind: 'draft', readFiles: facts.readFiles, finish };
  }

  async #accountErrors(): Promise<string[]> {
    const { account, compiled } = this.compiledPolicy;
    const resolver = account && compiled.some(Boolean) ? await this.#view.lookups(account) : undefined;
    return resolver?.kind === 'unusable' ? [resolver.message] : [];
  }

  /** A stand-in also takes the place of a key that the operator has yet to make or replace. */
  async #keyOf(cluster: string, seen: { keyRefused: boolean; readFiles: boolean }): Promise<Uint8Array> {
    if (!this.#options.realKeys) return STAND_IN_KEY;
    const name = { namespace: cluster, name: KEY_SECRET_NAME };
    const found = await unlessForbidden(this.#view.source.find(SECRETS, name));
    seen.keyRefused = !found;
    seen.readFiles ||= this.#view.files.has(SECRETS, name);
    if (!found?.[0]) return STAND_IN_KEY;
    const { key, rotationDisabled } = parseKeySecret(found[0]);
    const bytes = Buffer.from(key, 'base64');
    return isValidKey(bytes) || rotationDisabled ? bytes : STAND_IN_KEY;
  }
}
