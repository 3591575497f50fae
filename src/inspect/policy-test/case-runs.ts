import { UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf, versionOf, type ObjectName } from '../../api/object.js';
import { SECRETS, type Resource } from '../../api/resources.js';
import { decoyOf } from '../../encryption/redaction/mask.js';
import { typedSecretsOf } from '../../encryption/redaction/redact.js';
import type { Provider } from '../../standalone/providers/provider.js';
import type { TemplateOptions } from '../../templates/environment.js';
import { applied } from '../source/apply/apply.js';
import type { Manifest } from '../source/manifests/manifest.js';
import { deliver, type Delivered } from './deliver.js';
import type { MemberBackend, MemberStore } from './member/backend.js';
import { groupKindOf, isOfKind, kindOf } from './member/kinds.js';
import type { PolicyTest, TestCase } from './model.js';
import { settle, type PolicyResult } from './settle.js';

export interface RunOptions {
  readonly backend: MemberBackend;
  readonly providers: readonly Provider[];
  readonly templates: TemplateOptions;
  readonly signal: AbortSignal;
}

/** What the member has under the name of an expected object. Without a resource, it does not serve the kind. */
export interface Lookup {
  readonly resource?: Resource;
  readonly name: ObjectName;
  readonly object?: JsonObject;
}

export interface Run {
  readonly policies: ReadonlyMap<string, PolicyResult>;
  /** For each object that the case expects to be present or absent. */
  readonly lookups: ReadonlyMap<JsonObject, Lookup>;
}

export function identityOf(resource: Resource, name: ObjectName): string {
  return `${groupKindOf(resource)} ${keyOf(name)}`;
}

function isSecret({ object }: Manifest): boolean {
  return isOfKind(kindOf(object), SECRETS);
}

function withDecoys(manifests: readonly Manifest[]): Manifest[] {
  return manifests.map((manifest) =>
    isSecret(manifest)
      ? { ...manifest, object: decoyOf(applied(manifest.object, undefined).object) }
      : manifest,
  );
}

async function lookUp(store: MemberStore, stated: JsonObject): Promise<Lookup> {
  const { apiVersion, kind } = kindOf(stated);
  const resource = await store.resourceOf(apiVersion, kind);
  const { namespace, name } = versionOf(stated);
  if (!resource) return { name: { namespace, name } };
  const located = { namespace: resource.namespaced ? namespace || 'default' : '', name };
  return { resource, name: located, object: await store.get(resource, located) };
}

/** The runs of one case. Each is made when it is first asked for, on a member of its own. */
export class CaseRuns {
  readonly #runs = new Map<string | undefined, Promise<Run>>();
  #delivered: Promise<Delivered> | undefined;
  #decoy: CaseRuns | undefined;

  constructor(
    private readonly test: PolicyTest,
    private readonly testCase: TestCase,
    private readonly options: RunOptions,
  ) {}

  delivered(): Promise<Delivered> {
    return (this.#delivered ??= deliver(this.test, this.testCase.cluster, this.options.templates));
  }

  /** With the policies as they are written, except that the one with the key `enforced` is enforced. */
  run(enforced?: string): Promise<Run> {
    const run = this.#runs.get(enforced) ?? this.#start(enforced);
    this.#runs.set(enforced, run);
    return run;
  }

  /** The runs that have been asked for. */
  made(): Promise<Run[]> {
    return Promise.all(this.#runs.values());
  }

  /** The same run with other values in each Secret. `undefined` if the case has no Secret. */
  async decoyRun(enforced: string): Promise<Run | undefined> {
    const { test, testCase, options } = this;
    if (![...test.hub, ...testCase.objects].some(isSecret)) return undefined;
    this.#decoy ??= new CaseRuns(
      { ...test, hub: withDecoys(test.hub) },
      { ...testCase, objects: withDecoys(testCase.objects) },
      options,
    );
    return this.#decoy.run(enforced).catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      // A server may refuse the other values. An empty run vouches for no line, so all of them are masked.
      return { policies: new Map(), lookups: new Map() };
    });
  }

  async #start(enforced: string | undefined): Promise<Run> {
    const { test, testCase, options } = this;
    const delivered = await this.delivered();
    const hubSecrets = typedSecretsOf(test.hub.filter(isSecret).map(({ object }) => object));
    const expected = testCase.expectations.flatMap(({ policy, afterEnforcing: after }) =>
      after && keyOf(policy) === enforced ? [...after.present, ...after.absent] : [],
    );
    return options.backend.withMember(testCase.objects, async (store) => {
      const policies = await settle(delivered, store, { ...options, hubSecrets, enforced });
      const lookups = new Map<JsonObject, Lookup>();
      for (const stated of expected) lookups.set(stated, await lookUp(store, stated));
      return { policies, lookups };
    });
  }
}
