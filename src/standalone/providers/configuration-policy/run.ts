import type { Evaluation, MemberReader } from '../provider.js';
import type { EvaluationBudget } from './budget.js';
import type { Ledger } from './ledger.js';
import type { SelectedNamespaces } from './namespaces.js';
import type { RepairLog } from './repair-log.js';
import type { ConfigurationPolicy } from './spec.js';
import type { Templating } from './templating.js';

/** Why an evaluation could not finish its work. */
export type IncompleteReason =
  /** The member changed under it, or the hub has another version of the policy. */
  | 'unconfirmed'
  /** An object is not gone yet. */
  | 'waiting'
  /** A kind is mistyped, or is not served yet. */
  | 'unserved'
  /** An error that no watch would tell the end of. */
  | 'failed'
  /** The evaluation stopped at one of its limits. */
  | 'overBudget';

/** What the parts of one evaluation share. */
export interface EvaluationRun {
  readonly evaluation: Evaluation;
  readonly policy: ConfigurationPolicy;
  readonly templating: Templating;
  /** The Secret values that stand in the policy in clear. Any entry may have a copy of one. */
  readonly clearSecrets: readonly string[];
  readonly ledger: Ledger;
  readonly repairs: RepairLog;
  readonly budget: EvaluationBudget;
  /** With any, the view is partial: nothing is pruned, and no ownership is forgotten. */
  readonly incompleteReasons: Set<IncompleteReason>;
  /** How many missing objects have asked for a diff. */
  creationDiffs: number;
}

/** The member as one reader shows it. */
export interface MemberView {
  readonly reader: MemberReader;
  readonly namespaces: () => Promise<SelectedNamespaces>;
}
