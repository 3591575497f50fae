import { compareText, unlessEmpty } from '../../api/object.js';
import type { PlacementRef } from '../../api/placement.js';
import { excludedClusters, type PolicySet } from '../../api/policy-set.js';
import type { Compliance, StatusRow } from '../../api/policy.js';
import type { PlacementEntry } from '../../placement/targets.js';

export interface SetMember {
  readonly disabled: boolean;
  readonly entries: readonly PlacementEntry[];
  readonly rows: readonly StatusRow[];
}

interface SetInputs {
  readonly memberNamed: (name: string) => SetMember | undefined;
  readonly selectionOf: (ref: PlacementRef) => ReadonlySet<string> | undefined;
}

type SetPlacement = Pick<PlacementEntry, 'placementBinding' | 'placement' | 'placementRule'>;

type SetStatus = Readonly<{
  compliant: Compliance | undefined;
  statusMessage: string | undefined;
  placement: readonly SetPlacement[] | undefined;
  exclusions: readonly Readonly<{ policyName: string; clusters: readonly string[] }>[] | undefined;
}>;

type MemberCompliance = Compliance | 'deleted' | 'disabled' | 'excluded' | 'awaiting';

const MESSAGE_PARTS: readonly (readonly [MemberCompliance, string])[] = [
  ['Pending', 'Policies awaiting pending dependencies'],
  ['disabled', 'Disabled policies'],
  ['awaiting', 'No status provided while awaiting policy status'],
  ['deleted', 'Deleted policies'],
];

export function setStatus(set: PolicySet, { memberNamed, selectionOf }: SetInputs): SetStatus {
  if (set.members.length === 0)
    return { compliant: undefined, statusMessage: undefined, placement: undefined, exclusions: undefined };

  const names = [...new Set(set.members)];
  const members = names.map(memberNamed);
  const placement = placementOf(set.name, members);
  const selected = new Set<string>();
  for (const selection of new Set(placement.map((entry) => selectedBy(entry, selectionOf))))
    for (const cluster of selection ?? []) selected.add(cluster);
  const byName = new Map(
    names.map((name, index) => [
      name,
      memberComplianceOf(members[index], selected, excludedClusters(set, name)),
    ]),
  );
  const compliances = set.members.flatMap((name) => byName.get(name) ?? []);
  const exclusions = set.exclusions
    .map(({ policyName, clusterNames }) => ({ policyName, clusters: clusterNames.toSorted() }))
    .sort((left, right) => compareText(left.policyName, right.policyName));
  return {
    compliant: complianceOf(compliances),
    statusMessage: messageOf(set, compliances),
    placement: unlessEmpty(placement),
    exclusions: unlessEmpty(exclusions),
  };
}

function placementOf(setName: string, members: readonly (SetMember | undefined)[]): SetPlacement[] {
  const byBinding = new Map<string, SetPlacement>();
  for (const { policySet, placementBinding, placement, placementRule } of members.flatMap(
    (member) => member?.entries ?? [],
  )) {
    if (policySet === setName)
      byBinding.set(placementBinding, { placementBinding, placement, placementRule });
  }
  return [...byBinding.values()].sort((left, right) =>
    compareText(left.placementBinding, right.placementBinding),
  );
}

function selectedBy(
  { placement, placementRule }: SetPlacement,
  selectionOf: SetInputs['selectionOf'],
): ReadonlySet<string> | undefined {
  if (placement) return selectionOf({ kind: 'Placement', name: placement });
  return placementRule ? selectionOf({ kind: 'PlacementRule', name: placementRule }) : undefined;
}

/** Only the clusters that this set brings the member to count. Unlike on a root, a silent one is ignored. */
function memberComplianceOf(
  member: SetMember | undefined,
  selected: ReadonlySet<string>,
  excluded: ReadonlySet<string>,
): MemberCompliance {
  if (!member) return 'deleted';
  if (member.disabled) return 'disabled';
  if (
    selected.size > 0 &&
    excluded.size >= selected.size &&
    [...selected].every((cluster) => excluded.has(cluster))
  )
    return 'excluded';
  const verdicts = new Set<Compliance | undefined>();
  for (const { clustername = '', compliant } of member.rows) {
    if (selected.has(clustername) && !excluded.has(clustername)) verdicts.add(compliant);
  }
  return (
    (['NonCompliant', 'Pending', 'Compliant'] as const).find((verdict) => verdicts.has(verdict)) ?? 'awaiting'
  );
}

function complianceOf(compliances: readonly MemberCompliance[]): Compliance | undefined {
  const worst = (['NonCompliant', 'awaiting', 'Pending', 'Compliant'] as const).find((compliance) =>
    compliances.includes(compliance),
  );
  return worst === 'awaiting' ? undefined : worst;
}

function messageOf({ members, exclusions }: PolicySet, compliances: readonly MemberCompliance[]): string {
  const parts = MESSAGE_PARTS.flatMap(([compliance, heading]) => {
    const names = members.filter((_, index) => compliances[index] === compliance);
    return names.length > 0 ? [`${heading}: ${names.join(', ')}`] : [];
  });
  if (parts.length === 0) parts.push('All policies are reporting status');
  if (exclusions.length > 0)
    parts.push('One or more policies were excluded. For details, see status.exclusions.');
  return parts.join('; ');
}
