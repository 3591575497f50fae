import { rewriteDependency } from '../../api/dependencies.js';
import { indexBy } from '../../api/index-by.js';
import { stringAt, valueAt, type Json } from '../../api/json.js';
import { oncePer } from '../../api/memo.js';
import { POLICIES, POLICY_GROUP, POLICY_SETS } from '../../api/resources.js';
import type { FieldPath } from '../source/manifests/manifest.js';
import { cyclesIn, leadingToCycles, type Edge } from './cycles.js';
import {
  error,
  findingOf,
  listAt,
  titleOf,
  warning,
  type LintFinding,
  type LintedObject,
} from './finding.js';
import type { Inventory } from './references.js';
import { idOf, templatesOf, type LintedTemplate } from './template-names.js';

const MAX_CYCLES = 100;
const MAX_STEPS_SHOWN = 12;

type Node = LintedObject | LintedTemplate;

/** A template waits for its dependencies, and a policy for its templates. */
interface Wait extends Edge<Node> {
  /** Nothing else can end the wait. */
  readonly certain: boolean;
  readonly written?: { readonly policy: LintedObject; readonly path: FieldPath };
}

/** A wait for each of several nodes. Those who wait for the same nodes share the list. */
type WaitForAll = Omit<Wait, 'to'> & { readonly to: readonly Node[] };

function dependenciesOf({ policy, entry, index }: LintedTemplate): (readonly [FieldPath, Json])[] {
  return [
    ...listAt(policy.object, 'spec', 'dependencies').map(
      (item, at) => [['spec', 'dependencies', at], item] as const,
    ),
    ...listAt(entry, 'extraDependencies').map(
      (item, at) => [['spec', 'policy-templates', index, 'extraDependencies', at], item] as const,
    ),
  ];
}

/** Finds the policies that a dependency on a Policy or a PolicySet stands for. */
function policyFinder(inventory: Inventory): (dependency: Json, home: string) => readonly LintedObject[] {
  const find = (kind: string, namespace: string, name: Json): LintedObject[] => {
    const found = typeof name === 'string' && inventory.find({ group: POLICY_GROUP, kind, namespace, name });
    return found ? [found] : [];
  };
  const membersBySet = new Map<string, readonly LintedObject[]>();
  const membersOf = (namespace: string, name: string): readonly LintedObject[] => {
    const key = JSON.stringify([namespace, name]);
    const members =
      membersBySet.get(key) ??
      find(POLICY_SETS.kind, namespace, name).flatMap((set) =>
        listAt(set.object, 'spec', 'policies').flatMap((member) => find('Policy', namespace, member)),
      );
    membersBySet.set(key, members);
    return members;
  };
  return (dependency, home) => {
    const [apiVersion, kind, given, name = ''] = ['apiVersion', 'kind', 'namespace', 'name'].map((field) =>
      stringAt(dependency, field),
    );
    const namespace = given || home;
    if (kind === POLICY_SETS.kind && apiVersion === POLICY_SETS.apiVersion) return membersOf(namespace, name);
    if (kind !== POLICIES.kind || apiVersion !== POLICIES.apiVersion) return [];
    const dot = given ? -1 : name.indexOf('.');
    return dot < 0 ? find(kind, namespace, name) : find(kind, name.slice(0, dot), name.slice(dot + 1));
  };
}

function waitsAmong(byPolicy: readonly (readonly LintedTemplate[])[], inventory: Inventory): WaitForAll[] {
  const namesakesOf = indexBy(byPolicy.flat(), ({ id }) => id);
  const policiesNamed = policyFinder(inventory);
  return byPolicy.flatMap((templates) => {
    const siblingsOf = indexBy(templates, ({ id }) => id);
    return templates.flatMap((template): WaitForAll[] => {
      const { policy, entry } = template;
      const own = dependenciesOf(template).flatMap(([path, dependency]) => {
        const wanted = stringAt(dependency, 'compliance');
        if (wanted === 'Pending') return [];
        const id = idOf(dependency, stringAt(dependency, 'name') ?? '');
        const named = siblingsOf(id).length > 0 ? siblingsOf(id) : namesakesOf(id);
        const certain = wanted === 'Compliant' && named.length <= 1;
        const targets = [named, policiesNamed(dependency, policy.namespace)];
        return targets.map((to) => ({ from: template, to, certain, written: { policy, path } }));
      });
      // With `ignorePending`, a template that waits counts as compliant.
      return [{ from: policy, to: [template], certain: valueAt(entry, 'ignorePending') !== true }, ...own];
    });
  });
}

/** Keeps only the dependencies that may be part of a cycle, or many that name one large set would multiply. */
function suspectWaits(waits: readonly WaitForAll[]): Wait[] {
  const lists = [...new Set(waits.map(({ to }) => to))];
  const suspects = leadingToCycles<Node | readonly Node[]>([
    ...waits,
    ...lists.flatMap((from) => from.map((to) => ({ from, to }))),
  ]);
  const suspectsIn = oncePer((nodes: readonly Node[]) =>
    nodes.filter((node) => suspects.has(node)).slice(0, MAX_CYCLES),
  );
  return waits.flatMap((wait) =>
    (wait.written ? suspectsIn(wait.to) : wait.to).map((to) => ({ ...wait, to })),
  );
}

function describe(cycle: readonly Wait[]): string {
  const names = cycle
    .filter(({ written }) => written)
    .map(({ to }) => ('entry' in to ? `template ${to.name}` : titleOf(to)));
  const steps = [...names.slice(-1), ...names];
  return [...steps.slice(0, MAX_STEPS_SHOWN), ...(steps.length > MAX_STEPS_SHOWN ? ['...'] : [])].join(
    ' -> ',
  );
}

function checkCycles(waits: readonly Wait[]): LintFinding[] {
  const certain = cyclesIn<Node, Wait>(
    waits.filter((wait) => wait.certain),
    MAX_CYCLES,
  );
  const stuck = new Set(certain.flat().map(({ from }) => from));
  const possible = cyclesIn<Node, Wait>(
    waits.filter(({ from }) => !stuck.has(from)),
    MAX_CYCLES,
  );
  return [...certain, ...possible].flatMap((cycle) => {
    const written = cycle.find((wait) => wait.written)?.written;
    if (!written) return [];
    const [report, outcome] = cycle.every((wait) => wait.certain) ? [error, 'stay'] : [warning, 'may stay'];
    const message = `these wait for each other, and ${outcome} Pending: ${describe(cycle)}`;
    return [findingOf(written.policy, report('dependency-cycle', written.path, message))];
  });
}

/** The same for each way of naming one object: `b`, `team.b`, and `b` in the namespace `team`. */
function targetOf(dependency: Json, home: string): string {
  const [apiVersion, kind, namespace, name = ''] = ['apiVersion', 'kind', 'namespace', 'name'].map((field) =>
    stringAt(dependency, field),
  );
  return rewriteDependency({ apiVersion, kind, namespace, name }, home, {})
    .map((seen) => `${seen.namespace ?? ''} ${idOf(dependency, seen.name)}`)
    .join();
}

function checkConflicts(template: LintedTemplate): LintFinding[] {
  const wanted = new Map<string, string | undefined>();
  return dependenciesOf(template).flatMap(([path, dependency]) => {
    const [name = '', state] = ['name', 'compliance'].map((field) => stringAt(dependency, field));
    const key = targetOf(dependency, template.policy.namespace);
    if (!wanted.has(key)) wanted.set(key, state);
    if (wanted.get(key) === state) return [];
    return [
      findingOf(
        template.policy,
        error('dependency-conflict', path, `an earlier dependency wants another state of ${name}`),
      ),
    ];
  });
}

export function checkDependencies(inventory: Inventory): LintFinding[] {
  const byPolicy = inventory.current('Policy').map(templatesOf);
  return [
    ...checkCycles(suspectWaits(waitsAmong(byPolicy, inventory))),
    ...byPolicy.flat().flatMap(checkConflicts),
  ];
}
