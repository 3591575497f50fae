// What the server and the page say to each other about a cell. It has types only.
import type {
  CellExplanation,
  Explanation,
  NextStep,
  PlanFinding,
  Right,
} from '../../inspect/explain/explanation.js';
import type { Mark } from '../fleet/wire.js';

export interface MarkNote {
  readonly mark: Mark;
  readonly text: string;
}

/** What a template asks of one object, as redacted YAML. */
export interface Wanted {
  /** Such as `ConfigMap default/settings`. Absent where the lines are the template's whole spec. */
  readonly object?: string;
  /** In lower case, such as `musthave`. */
  readonly complianceType?: string;
  readonly lines: readonly string[];
  readonly omittedLines: number;
}

/** What is wrong with one violated template. */
export interface Difference {
  readonly template: string;
  /** From the cluster's plan. */
  readonly findings: readonly PlanFinding[];
  /** Why there are no findings. */
  readonly noPlan?:
    { readonly kind: 'unpublished' | 'other-kind' } | { readonly kind: 'forbidden'; readonly right: Right };
  /** For the objects that the cluster's report names, and that no finding has a diff of. */
  readonly wanted: readonly Wanted[];
  readonly omittedObjects: number;
}

/** A run of NonCompliant events of one template, as in the view `compliance_violations`. */
export interface Period {
  /** Ids sort as text in the order of time. One is also the cursor for the periods before it. */
  readonly id: string;
  /** The id of the period before this one. Absent for the first that is recorded. */
  readonly previous?: string;
  readonly startedAt: string;
  /** The event that ended it. Absent while it is open. */
  readonly end?: { readonly time: string; readonly compliance: string };
  /** Of its first event. */
  readonly message: string;
}

/** `GET api/cell/violations?policy=KEY&cluster=NAME&template=NAME&before=ID`. */
export interface PeriodPage {
  readonly template: string;
  /** Newest first. */
  readonly periods: readonly Period[];
}

export type Violations =
  /** The newest page of each template that has events. Those that are in violation come first. */
  | { readonly kind: 'read'; readonly templates: readonly PeriodPage[]; readonly omittedTemplates: number }
  | { readonly kind: 'not-configured' | 'unavailable' }
  | { readonly kind: 'forbidden'; readonly right: Right };

/** `GET api/cell?policy=KEY&cluster=NAME`. */
export interface CellDetail {
  /** Its outcome is always that of the cell in the matrix. */
  readonly headline: Pick<Explanation, 'outcome' | 'summary'>;
  /** Always those of the cell in the matrix, whatever the viewer's rights. */
  readonly marks: readonly MarkNote[];
  /** Present where a gate may be holding a change that the panel cannot see. */
  readonly doubt?: string;
  readonly explanation: CellExplanation;
  readonly differences: readonly Difference[];
  readonly nextStep: NextStep;
  /** What the hub refused to let the viewer read for this answer. */
  readonly missingRights: readonly Right[];
  readonly violations: Violations;
  /** The last 50 events, newest first. Present only where `violations` were read. */
  readonly history?: readonly {
    readonly time: string;
    readonly template: string;
    readonly compliance: string;
    readonly message: string;
  }[];
}
