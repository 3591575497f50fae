import type { JsonObject } from '../api/json.js';
import { LabelSelectorError, parseLabelSelector } from '../api/label-selector.js';
import { CLUSTER_GROUP } from '../api/resources.js';
import { LookupError, type LookupQuery, type ReadPart } from './environment.js';
import type { CallContext } from './functions/signature.js';
import { toBytes, type Bytes } from './go/values/bytes.js';
import { TemplateError } from './template-error.js';

const STEPS_PER_READ = 20;
const STEPS_PER_SELECTOR_BYTE = 4;

export function lookupFailure(error: LookupError, prefix: Bytes = ''): TemplateError {
  return new TemplateError(prefix + toBytes(error.message), [], error.code === 'transient');
}

function refuse(message: string): LookupError {
  return new LookupError('refused', message);
}

function checkSyntax({ apiVersion, selector }: LookupQuery): void {
  if (apiVersion.indexOf('/') !== apiVersion.lastIndexOf('/')) {
    throw refuse(`unexpected GroupVersion string: ${apiVersion}`);
  }
  try {
    if (selector !== '') parseLabelSelector(selector);
  } catch (error) {
    throw error instanceof LabelSelectorError ? refuse(error.message) : error;
  }
}

function isOwnCluster({ apiVersion, kind, name }: LookupQuery, clusterName: string): boolean {
  return apiVersion.startsWith(`${CLUSTER_GROUP}/`) && kind === 'ManagedCluster' && name === clusterName;
}

/** Gives the query to send for the one that the template wrote, or refuses it. */
function confine(query: LookupQuery, { environment }: CallContext): LookupQuery {
  const { apiVersion, kind, name } = query;
  const confined = environment.scope === 'confined';
  const home = environment.policy.namespace;
  if (apiVersion === '' || kind === '') throw refuse('the apiVersion and kind are required');
  if (confined && query.namespace !== '' && query.namespace !== home) {
    throw refuse(`the namespace argument is restricted to ${home}`);
  }
  checkSyntax(query);

  const selector = name === '' ? query.selector : '';
  if (environment.lookups.isNamespaced(apiVersion, kind)) {
    return { apiVersion, kind, namespace: confined ? home : query.namespace, name, selector };
  }
  if (confined && !isOwnCluster(query, environment.clusterName)) {
    throw refuse(`lookup of cluster-scoped resource '${kind}/${name}' is not allowed`);
  }
  return { apiVersion, kind, namespace: '', name, selector };
}

/** Every read by a template comes through here, where its scope is enforced. `prefix` leads any error. */
export function readHub(
  query: LookupQuery,
  part: ReadPart,
  context: CallContext,
  prefix: Bytes = '',
): readonly JsonObject[] {
  context.budget.step(STEPS_PER_READ + query.selector.length * STEPS_PER_SELECTOR_BYTE);
  try {
    const allowed = confine(query, context);
    const { apiVersion, kind, namespace, name, selector } = allowed;
    context.budget.lookup(`${apiVersion}\0${kind}\0${namespace}\0${name}\0${selector}`);
    const objects = context.environment.lookups.read(allowed, part);
    context.budget.step(objects.length);
    return objects;
  } catch (error) {
    throw error instanceof LookupError ? lookupFailure(error, prefix) : error;
  }
}
