import type { EventCompliance } from '../event.js';
import { UNCLASSIFIED } from './classification.js';
import type { State, Violation } from './model.js';
import type { Filing, Micros, Outline, Row } from './outline.js';
import type { ClusterRecords, EventRecord, FilingRecord, OverrideRecord } from './records.js';
import type { Span } from './request.js';
import { RowClock } from './row-clock.js';
import type { Timeline } from './timeline.js';
import { overlaps, type Interval } from './times.js';

export interface FoundViolation extends Interval {
  readonly cluster: string;
  readonly first: EventRecord;
  readonly endedAs: Violation['endedAs'];
  readonly filing: Filing;
}

export interface ReplayContext extends Span {
  readonly outline: Outline;
  readonly timeline: Timeline;
  /** By policy. */
  readonly filings: ReadonlyMap<string, readonly FilingRecord[]>;
  /** The moments within the span at which a policy's classification changed. */
  readonly refilings: readonly { readonly time: number; readonly policy: string }[];
  onViolation(violation: FoundViolation): void;
  onOverride(cluster: string, override: OverrideRecord, filing: Filing): void;
}

/** Something to list, and the first filing that the filter allowed while it lasted within the span. */
interface Listed<T> {
  readonly record: T;
  filing: Filing | undefined;
}

interface TemplateState {
  compliance: EventCompliance;
  violation: Listed<EventRecord> | undefined;
}

/** One policy on the cluster. */
class Cell {
  readonly templates: Map<string, TemplateState> = new Map();
  readonly overrides: Set<Listed<OverrideRecord>> = new Set();
  readonly counts: Record<EventCompliance, number> = {
    Compliant: 0,
    NonCompliant: 0,
    Pending: 0,
    Disabled: 0,
  };
  exemptions = 0;
  missingReports = 0;
  /** That of its latest event. */
  filing: Filing | undefined;
  counted: { readonly state: State; readonly filing: Filing; readonly since: number } | undefined;

  constructor(readonly policy: string) {}

  /** It is `undefined` while the policy is not on the cluster. */
  stateOf(isUnobserved: boolean): State | undefined {
    const { Compliant, NonCompliant, Pending } = this.counts;
    if (this.exemptions > 0) return 'exempt';
    if (Compliant + NonCompliant + Pending + this.missingReports === 0) return undefined;
    if (isUnobserved) return 'unknown';
    if (NonCompliant > 0) return 'violating';
    if (this.missingReports > 0) return 'unknown';
    return Pending > 0 ? 'pending' : 'compliant';
  }
}

/** A change that does not come from the stream of events. Its id is 0 unless it is itself an event. */
interface Step {
  readonly time: number;
  readonly id: number;
  readonly apply: () => void;
}

/**
 * Goes through one cluster's history in order of time, and adds what lies within the span to the report. It keeps
 * only the present state, so its memory does not grow with the number of events.
 */
export class ClusterReplay {
  readonly #cluster: string;
  readonly #context: ReplayContext;
  readonly #cells = new Map<string, Cell>();
  readonly #clocks = new Map<Row, RowClock>();
  /** The latest comes first. */
  readonly #steps: Step[] = [];
  #isInSpan = false;
  #openGaps = 0;

  constructor(cluster: string, records: ClusterRecords, context: ReplayContext) {
    this.#cluster = cluster;
    this.#context = context;
    const at = (time: number, apply: () => void, id = 0): void => void this.#steps.push({ time, id, apply });
    const during = ({ start, end }: Interval, apply: (time: number, change: 1 | -1) => void): void => {
      at(start, () => apply(start, 1));
      at(end, () => apply(end, -1));
    };
    for (const [time, isInSpan] of [
      [context.since, true],
      [context.until, false],
    ] as const) {
      at(time, () => {
        this.#isInSpan = isInSpan;
        this.#recountAll(time);
      });
    }
    for (const { time, policy } of context.refilings)
      at(time, () => this.#recount(this.#cells.get(policy), time));
    for (const event of records.pruned) at(event.time, () => this.#applyEvent(event), event.id);
    for (const gap of records.gaps) during(gap, (time, change) => this.#applyGap(gap.policy, time, change));
    for (const record of records.overrides) {
      const listed = { record, filing: undefined };
      during(record, (time, change) => this.#applyOverride(listed, time, change));
    }
    this.#steps
      .sort(
        (left, right) =>
          Number(left.time > right.time) - Number(left.time < right.time) || left.id - right.id,
      )
      .reverse();
  }

  /** Events must come in order of time and id. */
  add(event: EventRecord): void {
    this.#applyStepsUpTo(event.time, event.id);
    this.#applyEvent(event);
  }

  /** Gives the cluster's own time in each state, or `undefined` if it was never in scope. */
  finish(): Micros | undefined {
    this.#applyStepsUpTo(Infinity, Infinity);
    for (const { templates } of this.#cells.values())
      for (const { violation } of templates.values()) this.#endViolation(violation, Infinity, null);
    for (const [row, clock] of this.#clocks) clock.addTo(row);
    return this.#clocks.get(this.#context.outline.total)?.micros;
  }

  #applyStepsUpTo(time: number, id: number): void {
    for (let step = this.#steps.at(-1); step; step = this.#steps.at(-1)) {
      if (step.time > time || (step.time === time && step.id > id)) return;
      this.#steps.pop();
      step.apply();
    }
  }

  #cellOf(policy: string): Cell {
    let cell = this.#cells.get(policy);
    if (!cell) this.#cells.set(policy, (cell = new Cell(policy)));
    return cell;
  }

  #applyEvent(event: EventRecord): void {
    const { time, filing, compliance } = event;
    const cell = this.#cellOf(filing.policy);
    let template = cell.templates.get(event.template.name);
    if (template) cell.counts[template.compliance]--;
    else cell.templates.set(event.template.name, (template = { compliance, violation: undefined }));
    cell.counts[compliance]++;
    cell.filing = filing;
    template.compliance = compliance;
    if (compliance === 'NonCompliant') {
      template.violation ??= { record: event, filing: undefined };
    } else {
      const endedAs = compliance === 'Disabled' && cell.exemptions > 0 ? 'Exempt' : compliance;
      this.#endViolation(template.violation, time, endedAs);
      template.violation = undefined;
    }
    if (this.#isInSpan) this.#recount(cell, time);
  }

  #endViolation(
    violation: Listed<EventRecord> | undefined,
    end: number,
    endedAs: Violation['endedAs'],
  ): void {
    if (!violation?.filing) return;
    const { record: first, filing } = violation;
    const found = { cluster: this.#cluster, first, start: first.time, end, endedAs, filing };
    if (overlaps(found, this.#context)) this.#context.onViolation(found);
  }

  #applyGap(policy: string | null, time: number, change: 1 | -1): void {
    if (policy === null) {
      this.#openGaps += change;
      this.#recountAll(time);
      return;
    }
    const cell = this.#cellOf(policy);
    cell.missingReports += change;
    this.#recount(cell, time);
  }

  #applyOverride(listed: Listed<OverrideRecord>, time: number, change: 1 | -1): void {
    const { record, filing } = listed;
    const cell = this.#cellOf(record.policy);
    if (record.effect === 'Exempt') cell.exemptions += change;
    if (change > 0) cell.overrides.add(listed);
    else cell.overrides.delete(listed);
    if (change < 0 && filing && overlaps(record, this.#context))
      this.#context.onOverride(this.#cluster, record, filing);
    this.#recount(cell, time);
  }

  #recountAll(time: number): void {
    for (const cell of this.#cells.values()) this.#recount(cell, time);
  }

  #filingOf({ policy, filing }: Cell, time: number): Filing {
    const { filings, outline } = this.#context;
    const recorded = filings.get(policy)?.find(({ start, end }) => start <= time && time < end);
    return recorded?.filing ?? filing ?? outline.file(policy, UNCLASSIFIED);
  }

  #recount(cell: Cell | undefined, time: number): void {
    if (!cell) return;
    const before = cell.counted;
    const filing = this.#isInSpan ? this.#filingOf(cell, time) : undefined;
    const state = cell.stateOf(this.#openGaps > 0);
    if (filing?.rows.length) {
      for (const { violation } of cell.templates.values()) if (violation) violation.filing ??= filing;
      for (const override of cell.overrides) override.filing ??= filing;
    }
    if (before && before.state === state && before.filing === filing) return;
    if (before) {
      if (time > before.since) this.#context.outline.use(before.filing);
      this.#count(before.filing, time, before.state, -1);
    }
    cell.counted = filing && state && { state, filing, since: time };
    if (filing && state) this.#count(filing, time, state, 1);
  }

  #count({ rows }: Filing, time: number, state: State, change: 1 | -1): void {
    const { outline, timeline } = this.#context;
    for (const row of rows) {
      let clock = this.#clocks.get(row);
      if (!clock) this.#clocks.set(row, (clock = new RowClock(row === outline.total ? timeline : undefined)));
      clock.count(time, state, change);
    }
  }
}
