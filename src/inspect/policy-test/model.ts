// A PolicyTest once its files have been read, and what comes of running it.
import type { JsonObject } from '../../api/json.js';
import type { ObjectName } from '../../api/object.js';
import type { Compliance } from '../../api/policy.js';
import type { Manifest } from '../source/manifests/manifest.js';
import type { CaseSpec } from './spec.js';

export interface AfterEnforcing {
  readonly compliance?: Compliance;
  readonly present: readonly JsonObject[];
  readonly absent: readonly JsonObject[];
}

export interface Expectation {
  readonly line: number;
  readonly policy: ObjectName;
  /** Narrows the verdict and the messages to one of the policy's templates. */
  readonly template?: string;
  readonly placed?: boolean;
  readonly compliance?: Compliance;
  readonly message?: string;
  readonly afterEnforcing?: AfterEnforcing;
}

export interface TestCase {
  readonly name: string;
  readonly line: number;
  readonly cluster: CaseSpec['cluster'];
  /** With the Namespaces and CRDs that they need, in an order in which they can be created. */
  readonly objects: readonly Manifest[];
  readonly expectations: readonly Expectation[];
}

export interface PolicyTest {
  readonly name: string;
  readonly file: string;
  readonly hub: readonly Manifest[];
  /** For the hub's objects that name none. */
  readonly namespace: string;
  readonly cases: readonly TestCase[];
}

export interface Problem {
  /** `undecided` means that the expectation could be neither confirmed nor refuted. */
  readonly kind: 'failed' | 'undecided';
  readonly line: number;
  readonly summary: string;
  /** Lines of messages and diffs. */
  readonly details: readonly string[];
}

/** Secret values are masked in all of its text. Nothing is escaped. */
export interface CaseResult {
  readonly name: string;
  readonly line: number;
  readonly problems: readonly Problem[];
  readonly notes: readonly string[];
  readonly seconds: number;
}

export interface TestResult {
  readonly name: string;
  readonly file: string;
  readonly cases: readonly CaseResult[];
}

export type CaseOutcome = 'passed' | Problem['kind'];

export function outcomeOfCase({ problems }: CaseResult): CaseOutcome {
  if (problems.length === 0) return 'passed';
  return problems.some(({ kind }) => kind === 'failed') ? 'failed' : 'undecided';
}
