import { stringAt, valueAt, type JsonObject } from '../../../api/json.js';
import { APPS_GROUP, CLUSTER_GROUP, groupOf, OWN_GROUP, POLICY_GROUP } from '../../../api/resources.js';
import { ManifestError, type Manifest } from './manifest.js';

const LABEL = '[a-z\\d](?:[a-z\\d-]*[a-z\\d])?';
const NAMESPACE = new RegExp(`^(?:${LABEL})?$`);
export const OBJECT_NAME = new RegExp(`^${LABEL}(?:\\.${LABEL})*$`);

/** The kinds of other groups have rules of their own, and some need no name. */
const GROUPS: readonly string[] = [POLICY_GROUP, CLUSTER_GROUP, APPS_GROUP, OWN_GROUP];

const GROUP_OF_KIND: ReadonlyMap<string, string> = new Map([
  ...['Policy', 'PolicySet', 'PlacementBinding', 'PolicyAutomation'].map(
    (kind) => [kind, POLICY_GROUP] as const,
  ),
  ['Placement', CLUSTER_GROUP],
]);

/** Other projects have kinds of the same names, so only a group that resembles ours is taken for a mistake. */
export function groupProblem(object: JsonObject): string | undefined {
  const [apiVersion = '', kind = ''] = [stringAt(object, 'apiVersion'), stringAt(object, 'kind')];
  const meant = GROUP_OF_KIND.get(kind);
  const looksOurs =
    /open.?cluster|cluster.?manag/i.test(apiVersion) ||
    valueAt(object, 'spec', 'policy-templates') !== undefined;
  return meant !== undefined && groupOf({ apiVersion }) !== meant && looksOurs
    ? `the API group of a ${kind} is ${meant}`
    : undefined;
}

/** Refuses a policy, or an object that places one, that no hub would store under its name. */
export function checkNames({ object, file, locate }: Manifest): void {
  const problem = groupProblem(object);
  if (problem) throw new ManifestError(file, locate(['apiVersion']), problem);
  if (!GROUPS.includes(groupOf({ apiVersion: stringAt(object, 'apiVersion') ?? '' }))) return;
  const check = (field: string, pattern: RegExp, marks: string): void => {
    const value = valueAt(object, 'metadata', field) ?? '';
    if (typeof value === 'string' && pattern.test(value)) return;
    const rule =
      typeof value === 'string'
        ? `must be lower-case letters and digits, with ${marks} between them`
        : 'must be a string: put it in quotes';
    const reason = `metadata.${field} ${value === '' ? 'is required' : rule}`;
    throw new ManifestError(file, locate(['metadata', field]), reason);
  };
  check('name', OBJECT_NAME, '"-" or "."');
  check('namespace', NAMESPACE, '"-"');
}
