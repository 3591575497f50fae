import { stringAt, type Json } from '../../api/json.js';
import { POLICY_GROUP } from '../../api/resources.js';
import type { FieldPath } from '../source/manifests/manifest.js';
import {
  findingOf,
  listAt,
  placeOf,
  warning,
  type LintFinding,
  type Problem,
  type LintedObject,
} from './finding.js';

type Identity = Pick<LintedObject, 'group' | 'kind' | 'namespace' | 'name'>;

/** The objects under review, by name. */
export class Inventory {
  /** The last definition of each name: in each namespace, and in any. */
  readonly #inNamespace = new Map<string, LintedObject>();
  readonly #anywhere = new Map<string, LintedObject>();

  constructor(readonly subjects: readonly LintedObject[]) {
    for (const subject of subjects) {
      const key = Inventory.#keyOf(subject);
      this.#inNamespace.set(JSON.stringify([subject.namespace, key]), subject);
      this.#anywhere.set(key, subject);
    }
  }

  static #keyOf({ group, kind, name }: Identity): string {
    return `${group}/${kind}/${name}`;
  }

  /** The last definition, which is the one that an apply leaves. An unknown namespace may be any. */
  find(wanted: Identity): LintedObject | undefined {
    const key = Inventory.#keyOf(wanted);
    const within = (namespace: string): LintedObject | undefined =>
      this.#inNamespace.get(JSON.stringify([namespace, key]));
    return within(wanted.namespace) ?? (wanted.namespace ? within('') : this.#anywhere.get(key));
  }

  /** Those of a kind in the policy group that no later definition replaces. */
  current(kind: string): LintedObject[] {
    return this.subjects.filter(
      (subject) => subject.group === POLICY_GROUP && subject.kind === kind && this.find(subject) === subject,
    );
  }
}

function referencesOf({ object, group, kind }: LintedObject): (readonly [FieldPath, Json | undefined])[] {
  if (group !== POLICY_GROUP) return [];
  const policy = (name: Json | undefined): Json => ({ apiGroup: group, kind: 'Policy', name });
  switch (kind) {
    case 'PlacementBinding':
      return [
        [['placementRef'], object.placementRef],
        ...listAt(object, 'subjects').map((subject, index) => [['subjects', index], subject] as const),
      ];
    case 'PolicySet':
      return listAt(object, 'spec', 'policies').map((name, index) => [
        ['spec', 'policies', index],
        policy(name),
      ]);
    case 'PolicyAutomation':
      return [[['spec', 'policyRef'], policy(stringAt(object, 'spec', 'policyRef'))]];
    default:
      return [];
  }
}

function checkReferences(subject: LintedObject, inventory: Inventory): Problem[] {
  const { namespace } = subject;
  return referencesOf(subject).flatMap(([path, reference]) => {
    const [group, kind, name] = ['apiGroup', 'kind', 'name'].map((field) => stringAt(reference, field));
    if (!group || !kind || !name || inventory.find({ group, kind, namespace, name })) return [];
    const message = `the ${kind} ${namespace && `${namespace}/`}${name} is not in these files, so it must be on the hub already`;
    return [warning('dangling-reference', path, message)];
  });
}

function checkDuplicate(subject: LintedObject, inventory: Inventory): Problem[] {
  const last = inventory.find(subject);
  if (!subject.name || !last || last === subject) return [];
  return [
    warning(
      'duplicate-object',
      ['metadata', 'name'],
      `it is defined again at ${placeOf(last, [])}, which wins`,
    ),
  ];
}

export function checkInventory(inventory: Inventory): LintFinding[] {
  return inventory.subjects.flatMap((subject) =>
    [...checkDuplicate(subject, inventory), ...checkReferences(subject, inventory)].map((problem) =>
      findingOf(subject, problem),
    ),
  );
}
