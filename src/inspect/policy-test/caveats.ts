// Says where a real member could give another verdict than the test's.
import { encodeJson } from '../../api/json-codec.js';
import type { Policy } from '../../api/policy.js';
import { isCertificatePolicy } from '../../standalone/providers/certificate-policy/spec.js';
import type { Access } from './member/recording.js';
import { isValidatedInMemory } from './member/validate.js';
import type { PolicyResult } from './settle.js';

const NAMES_SHOWN = 3;
/** A default adds a field, which can only matter to these where all that is stated was found. */
const MINDS_OTHER_FIELDS = /mustonlyhave|mustnothave|\{\{/i;

/** By kind, the namespaces and names of the objects that an API server makes for itself. */
const INITIAL_OBJECTS: ReadonlyMap<string, readonly [namespace: RegExp, name: RegExp]> = new Map([
  ['APIService', [/^/, /^v\d/]],
  ['ClusterRole', [/^/, /^(?:system:|(?:cluster-admin|admin|edit|view)$)/]],
  ['ClusterRoleBinding', [/^/, /^(?:system:|cluster-admin$)/]],
  ['ConfigMap', [/^kube-system$/, /^(?:extension|kube)-apiserver-/]],
  ['FlowSchema', [/^/, /^/]],
  ['PriorityClass', [/^/, /^system-/]],
  ['PriorityLevelConfiguration', [/^/, /^/]],
  ['Role', [/^kube-(?:system|public)$/, /^(?:system:|extension-apiserver-)/]],
  ['RoleBinding', [/^kube-(?:system|public)$/, /^system:/]],
  ['Service', [/^default$/, /^kubernetes$/]],
]);

function mayBeInitial({ resource, namespace, name }: Access): boolean {
  const patterns = INITIAL_OBJECTS.get(resource.kind);
  return (
    patterns !== undefined && (!namespace || patterns[0].test(namespace)) && (!name || patterns[1].test(name))
  );
}

function listed(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  const rest = distinct.length - NAMES_SHOWN;
  return distinct.slice(0, NAMES_SHOWN).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** It names kinds and not objects, since a template can make a name out of a secret. */
function kindsOf(accesses: readonly Access[]): string {
  return listed(accesses.map(({ resource }) => resource.kind));
}

function withoutServer(replica: Policy, { templates, activity }: PolicyResult): string[] {
  const isCompliant = templates.every(({ reports }) => reports.at(-1)?.compliance === 'Compliant');
  const read = isCompliant && !MINDS_OTHER_FIELDS.test(encodeJson(replica.spec)) ? [] : activity.found;
  const written = activity.changes.filter(({ after }) => after);
  const unvalidated = [...read, ...written].filter(({ resource }) => !isValidatedInMemory(resource));
  // A server checks the keys of a Secret that has a type, such as a TLS one.
  const typed = written.filter(
    ({ resource, after }) => resource.kind === 'Secret' && after?.type !== 'Opaque',
  );
  const initial = activity.sought.filter(mayBeInitial);
  const defaulted = [...unvalidated, ...typed];
  return [
    defaulted.length > 0 &&
      `a server's defaults or validation for ${kindsOf(defaulted)} could alter the verdict: check with --server`,
    initial.length > 0 &&
      `a server has objects of its own of the kind ${kindsOf(initial)}, which could alter the verdict: check with --server`,
  ].filter((text) => text !== false);
}

export function caveatsOf(replica: Policy, result: PolicyResult, isServer: boolean): string[] {
  // The member is asked about these kinds only to see whether it has a controller or an API of its own for them.
  const unserved = result.activity.unserved
    .filter(({ apiVersion, kind }) => !isCertificatePolicy(apiVersion, kind) && kind !== 'ClusterClaim')
    .map(({ apiVersion, kind }) => `${kind} (${apiVersion})`);
  const withdrawn = result.templates.filter(({ wouldPrune }) => wouldPrune).map(({ name }) => name);
  return [
    ...(isServer ? [] : withoutServer(replica, result)),
    unserved.length > 0 &&
      `the member does not serve ${listed(unserved)}: if yours does, add the CRD or such an object to the case`,
    withdrawn.length > 0 &&
      `a dependency withdraws ${listed(withdrawn)} after its repairs, and the pruning that follows is not simulated`,
  ].filter((text) => text !== false);
}
