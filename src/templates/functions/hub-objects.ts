import { CLUSTER_CLAIMS } from '../../api/cluster-claims.js';
import { objectAt, stringAt, type JsonObject } from '../../api/json.js';
import { CLUSTER_GROUP } from '../../api/resources.js';
import type { LookupQuery } from '../environment.js';
import { toBytes, toText, type Bytes } from '../go/values/bytes.js';
import { importObject } from '../go/values/import-json.js';
import { joinText } from '../go/values/text-builder.js';
import { Dict, List } from '../go/values/value.js';
import { readHub } from '../hub-reader.js';
import { TemplateError } from '../template-error.js';
import { fixed, STRING, variadic, type CallContext, type FunctionFamily } from './signature.js';

const NODE_ROLE = 'node-role.kubernetes.io';
const STEPS_PER_OBJECT = 5;

function readWhole(query: LookupQuery, context: CallContext): readonly JsonObject[] {
  return readHub(query, { kind: 'whole' }, context);
}

/** The data of a Secret is noted as the template gets at it, for redaction and to detect exposure. */
export function objectOf(json: JsonObject, { budget, secrets }: CallContext): Dict {
  budget.step(STEPS_PER_OBJECT);
  const object = importObject(json, { budget });
  const data = json.kind === 'Secret' ? objectAt(json, 'data') : undefined;
  if (data !== undefined) {
    object.set('data', importObject(data, { budget, onString: (value) => secrets.noteSeen(value) }));
  }
  return object;
}

function listOf(objects: readonly JsonObject[], context: CallContext): Dict {
  context.budget.items(objects.length);
  return Dict.of([['items', new List(objects.map((object) => objectOf(object, context)))]]);
}

function claimValue(name: Bytes, context: CallContext): Bytes | undefined {
  if (name === '') throw new TemplateError('a claim name must be provided');
  const { apiVersion, kind } = CLUSTER_CLAIMS;
  const { environment } = context;
  const lookups = environment.lookups.claims ?? environment.lookups;
  const [claim] = readWhole(
    { apiVersion, kind, namespace: '', name: toText(name), selector: '' },
    { ...context, environment: { ...environment, lookups } },
  );
  if (claim === undefined) return undefined;
  if (objectAt(claim, 'spec') === undefined)
    throw new TemplateError(`unexpected ClusterClaim format: ${name}`);
  return toBytes(stringAt(claim, 'spec', 'value') ?? '');
}

/** Any node may have the worker role as well. */
function nodesWithExactRoles(roles: readonly Bytes[], context: CallContext): JsonObject[] {
  const names = roles.map((role) => toText(role).trim()).filter((role) => role !== '');
  if (names.length === 0)
    throw new TemplateError('the input is invalid: at least one name must be specified');
  const wanted = names.map((role) => `${NODE_ROLE}/${role}`);
  const allowed = new Set([...wanted, `${NODE_ROLE}/worker`]);
  const query = { apiVersion: 'v1', kind: 'Node', namespace: '', name: '', selector: wanted.join(',') };
  return readWhole(query, context).filter((node) => {
    const labels = Object.keys(objectAt(node, 'metadata', 'labels') ?? {});
    context.budget.step(labels.length);
    return labels.every((label) => !label.startsWith(NODE_ROLE) || allowed.has(label));
  });
}

export const hubObjects: FunctionFamily = {
  lookup: variadic(
    [STRING, STRING, STRING, STRING],
    STRING,
    ([apiVersion, kind, namespace, name], selectors, context) => {
      const query: LookupQuery = {
        apiVersion: toText(apiVersion),
        kind: toText(kind),
        namespace: toText(namespace),
        name: toText(name),
        selector: selectors[0] === '' ? '' : toText(joinText(selectors, ',', context.budget)),
      };
      const objects = readWhole(query, context);
      if (name === '') return listOf(objects, context);
      return objects[0] === undefined ? Dict.nil() : objectOf(objects[0], context);
    },
  ),
  fromClusterClaim: fixed([STRING], ([name], context) => {
    const value = claimValue(name, context);
    if (value === undefined) throw new TemplateError(`clusterclaims.${CLUSTER_GROUP} "${name}" not found`);
    return value;
  }),
  lookupClusterClaim: fixed([STRING], ([name], context) => claimValue(name, context) ?? ''),
  getNodesWithExactRoles: variadic([], STRING, (_, roles, context) =>
    listOf(nodesWithExactRoles(roles, context), context),
  ),
  hasNodesWithExactRoles: variadic(
    [],
    STRING,
    (_, roles, context) => nodesWithExactRoles(roles, context).length > 0,
  ),
};
