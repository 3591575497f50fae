import type { JsonObject } from '../api/json.js';
import type { Schedule } from '../runtime/resumable.js';
import type { Usage } from './policy-budget.js';

/** One object by name, or a list. An empty string leaves that part open. */
export interface LookupQuery {
  readonly apiVersion: string;
  readonly kind: string;
  /** Empty for a cluster-scoped kind, and for all namespaces. */
  readonly namespace: string;
  readonly name: string;
  /** A valid label selector. Empty when there is a name. */
  readonly selector: string;
}

/** What a render took from an object. A change to any other part does not render it again. */
export type ReadPart =
  | { readonly kind: 'whole' }
  | { readonly kind: 'labels' }
  | { readonly kind: 'dataKey'; readonly key: string };

/**
 * The hub as one identity sees it. Both methods answer from a cache, and throw `RenderSuspended` on a miss
 * and `LookupError` on a failure. They apply no scope: the template functions check it before they ask.
 */
export interface LookupSource {
  isNamespaced(apiVersion: string, kind: string): boolean;
  /**
   * The matches by namespace and name, with `apiVersion` and `kind`, without managed fields and the
   * last-applied annotation. They are shared, and must not be changed.
   */
  read(query: LookupQuery, part: ReadPart): readonly JsonObject[];
  /** If present, the claim functions read from this. `lookup` still sees only the ClusterClaims that exist. */
  readonly claims?: LookupSource;
}

/** Stops a render that needs something not yet at hand. It runs again once `ready` has resolved. */
export class RenderSuspended extends Error {
  constructor(readonly ready: Promise<unknown>) {
    super('the render is waiting for an input');
  }
}

/** A `transient` failure leaves the replica as it is. Any other marks the definition. */
export class LookupError extends Error {
  constructor(
    readonly code: 'transient' | 'refused' | 'unsupported',
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** `confined` reads the policy's namespace and the target's ManagedCluster. `account` is left to RBAC. */
export type LookupScope = 'confined' | 'account';

export interface PolicyMetadata {
  readonly name: string;
  readonly namespace: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** Gives `$ocm_encrypted:...` for the bytes, and the empty string for none. */
export type Encrypt = (plaintext: Uint8Array) => string;

/** All that a render can reach. */
export interface RenderEnvironment {
  readonly clusterName: string;
  readonly policy: PolicyMetadata;
  readonly scope: LookupScope;
  readonly lookups: LookupSource;
  /** Present whenever the definition uses encryption. */
  readonly encrypt?: Encrypt;
  /** Milliseconds since the Unix epoch. */
  readonly now: () => number;
  readonly randomBytes: (length: number) => Uint8Array;
  /** Decides when each synchronous run takes place. Without it, at once. */
  readonly schedule?: Schedule;
  /** Told what the render took, in about milliseconds, as counted from its steps and costly calls. */
  readonly onCost?: (costMs: number) => void;
  /** Told once what counts towards the budget of the whole policy. Runs that had to stop do not. */
  readonly onUsage?: (usage: Usage) => void;
  /** Told when the render uses the clock, randomness, DNS or costly work, so that it must not be run again idly. */
  readonly onUnrepeatable?: () => void;
}

export type RenderResult =
  | {
      readonly kind: 'rendered';
      readonly definition: JsonObject;
      /** The result holds a value that this render encrypted. */
      readonly encrypted: boolean;
      /** Secret values that the render read, encoded and decoded, and that stand in the result in clear. */
      readonly exposedSecrets: readonly string[];
    }
  /** An error in the template, or a refusal. The message holds no secret value. */
  | { readonly kind: 'failed'; readonly message: string }
  /** Nothing is known about the template: try again later. The message holds no secret value. */
  | { readonly kind: 'transient'; readonly message: string };

/** One `objectDefinition`, parsed once and rendered for any number of clusters. */
export interface CompiledDefinition {
  readonly usesEncryption: boolean;
  readonly readsClusterLabels: boolean;
  /** A definition that does not parse fails with this message for every cluster. */
  readonly syntaxError?: string;
  render(environment: RenderEnvironment): Promise<RenderResult>;
}

export interface TemplateOptions {
  /** Functions to refuse, beyond those that always are. */
  readonly denylist: readonly string[];
  /** Decide from its text alone whether a `{{hub` definition is encrypted, as the Go propagator does. */
  readonly legacySecretDetection?: boolean;
  /** Lets `getHostByName` send DNS queries. */
  readonly allowDnsLookups?: boolean;
}
