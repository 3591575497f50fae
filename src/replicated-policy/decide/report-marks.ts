import { effectiveDefinition } from '../../api/effective-definition.js';
import { jsonEqual, stringAt } from '../../api/json.js';
import { specWithDefaults } from '../../api/member-defaults.js';
import type { Dependency, Policy, PolicyTemplate } from '../../api/policy.js';
import { detailOf, type ReplicaStatus } from '../../api/replica-status.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { windowNoteOf } from '../../api/window-note.js';
import { markAt, owesReport, type Receipt } from '../../hub/rollout-receipt.js';
import { plainTextWriter, type Keys } from '../content.js';

/** By template name: all that makes an agent report anew when it changes. */
function reportedParts(replica: Policy, keys: Keys): ReadonlyMap<string, string> {
  const open = plainTextWriter(replica, keys);
  return new Map(
    replica.spec['policy-templates'].map(({ objectDefinition }) => {
      const effective = effectiveDefinition(objectDefinition, replica.spec.remediationAction);
      const [{ kind }, spec] = [effective, specWithDefaults(effective)];
      const error = stringAt(objectDefinition, 'metadata', 'annotations', ANNOTATIONS.templateError);
      return [stringAt(objectDefinition, 'metadata', 'name') ?? '', open({ kind, spec, error })];
    }),
  );
}

function templateNamed({ spec }: Policy, name: string): PolicyTemplate | undefined {
  return spec['policy-templates'].find(
    ({ objectDefinition }) => stringAt(objectDefinition, 'metadata', 'name') === name,
  );
}

function dependenciesOf(replica: Policy, name: string): Dependency[] {
  return [...(replica.spec.dependencies ?? []), ...(templateNamed(replica, name)?.extraDependencies ?? [])];
}

/**
 * For a template that is Compliant only because its pending state is ignored: whether it goes on being withheld.
 * If so, an agent has nothing new to report, however it changes. If not, it is about to run for the first time.
 */
function staysWithheld(next: Policy, before: Delivered, name: string): boolean | undefined {
  const message = detailOf(before.status, name)?.history?.[0]?.message ?? '';
  const unmet = /\((.*)\) but ignorePending is true$/.exec(message)?.[1]?.split(', ');
  if (!unmet) return undefined;
  const labelOf = (dependency: Dependency): string => `${dependency.kind ?? ''} ${dependency.name}`;
  const old = dependenciesOf(before.replica, name);
  const isStillUnmet = (dependency: Dependency): boolean =>
    unmet.includes(labelOf(dependency)) &&
    old.every((earlier) => labelOf(earlier) !== labelOf(dependency) || jsonEqual(earlier, dependency));
  return templateNamed(next, name)?.ignorePending === true && dependenciesOf(next, name).some(isStillUnmet);
}

export interface Delivered {
  readonly replica: Policy;
  readonly status: ReplicaStatus;
  readonly receipt: Receipt | undefined;
}

/** The templates that owe a report once `next` is delivered: those that it changes, and those that still did. */
export function marksFor(next: Policy, before: Delivered | undefined, keys: Keys): Receipt['after'] {
  const old = before && reportedParts(before.replica, keys);
  const marks = [...reportedParts(next, keys)].flatMap(([name, part]): [string, string][] => {
    const detail = before && detailOf(before.status, name);
    const isWithheld = before && staysWithheld(next, before, name);
    const isBehind = old?.get(name) !== part || (before?.receipt && owesReport(before.receipt, name, detail));
    const owes = isWithheld === undefined ? isBehind : !isWithheld;
    return owes ? [[name, markAt(detail)]] : [];
  });
  return Object.fromEntries(marks);
}

/** Whether the same templates owe a report on the way back from `next` as on the way there. */
export function isReversible(next: Policy, { replica, receipt, status }: Delivered): boolean {
  const [old, current] = [replica.spec['policy-templates'], next.spec['policy-templates']];
  const nameOf = ({ objectDefinition }: PolicyTemplate): string =>
    stringAt(objectDefinition, 'metadata', 'name') ?? '';
  return (
    jsonEqual(old.map(nameOf), current.map(nameOf)) &&
    ![...old, ...current].some(({ ignorePending }) => ignorePending) &&
    !old.map(nameOf).some((name) => receipt && owesReport(receipt, name, detailOf(status, name))) &&
    ![replica, next].some((one) => windowNoteOf(one)?.suspended)
  );
}
