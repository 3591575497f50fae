import { objectAt, stringAt, valueAt, type JsonObject } from '../../../api/json.js';
import type { ObjectName } from '../../../api/object.js';
import type { Resource } from '../../../api/resources.js';
import { redactName } from '../../../encryption/redaction/redact.js';
import type { MemberReader } from '../provider.js';
import { OverBudget } from './budget.js';
import { notice, violation, type Condition } from './outcome.js';
import { refusalText } from './refusals.js';
import type { EvaluationRun, MemberView } from './run.js';
import { EntryFailure, noNamespace, slotsOf, statedText, type Slot, type Source } from './slots.js';
import { templateError, type Render } from './templating.js';

/** One object that an entry is about or, with an empty name, one namespace to search. */
export interface EntryTarget extends Source, ObjectName {
  readonly resource: Resource;
  readonly slot: Slot;
  /** Rendered, and with its name and namespace in place. */
  readonly definition: JsonObject;
  /** The entry gives the name itself, perhaps by a template, and does not just take the selected one. */
  readonly statesName?: boolean;
  /** The named object if it exists, or all that a search must look through. */
  readonly objects: readonly JsonObject[];
}

type Resolution = { readonly targets: readonly EntryTarget[] } | { readonly condition: Condition };

/** Reads, and writes nothing. An answer that leaves the entry's objects unknown makes the evaluation incomplete. */
export async function resolveEntry(
  run: EvaluationRun,
  view: MemberView,
  source: Source,
  only?: Slot,
): Promise<Resolution> {
  try {
    return await resolve(run, view, source, only);
  } catch (error) {
    if (error instanceof OverBudget) throw error;
    if (error instanceof EntryFailure) {
      if (!error.conclusive) run.incompleteReasons.add('failed');
      return { condition: error.condition };
    }
    run.incompleteReasons.add('failed');
    return { condition: readError(source, error) };
  }
}

function readError({ index, secrets }: Source, error: unknown): Condition {
  const text = refusalText(error, secrets);
  return violation(
    'api error',
    `Error retrieving an object for object-template at index [${index}]: ${text}`,
  );
}

async function resolve(
  run: EvaluationRun,
  view: MemberView,
  source: Source,
  only?: Slot,
): Promise<Resolution> {
  const { member, signal } = run.evaluation;
  const { entry, index } = source;
  const [apiVersion, kind] = ['apiVersion', 'kind'].map((field) => stringAt(entry.objectDefinition, field));
  if (!apiVersion || !kind) {
    const message = `The kind and apiVersion fields are required on the object template at index ${index} in policy ${run.policy.metadata.name}`;
    throw new EntryFailure(violation('K8s decode object definition error', message));
  }
  const resource = await member.resourceOf(apiVersion, kind);
  if (resource && view.reader === member.watched && !resource.verbs.includes('watch')) {
    const message = `Error with object-template at index [${index}], it may require evaluationInterval to be set: ${resource.plural} cannot be watched`;
    throw new EntryFailure(violation('unwatchable resource', message));
  }
  const render = await run.templating.renderer(entry.objectDefinition, view.reader);
  const slots = await slotsOf(run, view, source, { resource, templated: render !== undefined, only });
  if (slots.length === 0)
    return { condition: notice(`No objects of kind ${kind} were matched from the policy objectSelector`) };

  const reader = run.budget.holding(view.reader);
  const targets: EntryTarget[] = [];
  for (const slot of slots) {
    signal.throwIfAborted();
    if (resource) {
      const target = await run.budget.run(() => targetAt(reader, source, resource, slot, render));
      if (target) targets.push(target);
    } else if ((await render?.(contextOf(slot, undefined)))?.kind !== 'skipped') {
      run.incompleteReasons.add('unserved');
      const message = `couldn't find mapping resource with kind ${kind} in API version ${apiVersion}, please check if you have CRD deployed`;
      return { condition: violation('K8s error', message) };
    }
  }
  if (targets.length > 0) return { targets };
  return {
    condition: notice(`All objects of kind ${kind} were skipped by the \`skipObject\` template function`),
  };
}

function contextOf(
  { namespace, name }: Slot,
  object: JsonObject | undefined,
): Parameters<Render<JsonObject>>[0] {
  return { ...(namespace ? { namespace } : {}), ...(name ? { name, object: object ?? {} } : {}) };
}

/** `undefined` if its templates skip it. */
async function targetAt(
  reader: MemberReader,
  source: Source,
  resource: Resource,
  slot: Slot,
  render: Render<JsonObject> | undefined,
): Promise<EntryTarget | undefined> {
  const fail = (message: string): EntryFailure => new EntryFailure(templateError(message));
  const known =
    slot.name && slot.namespace !== undefined ? { name: slot.name, namespace: slot.namespace } : undefined;
  const object = slot.selected ?? (known && (await reader.get(resource, known)));

  const result = await render?.(contextOf(slot, object));
  if (result?.kind === 'skipped') return undefined;
  if (result?.kind === 'failed') throw fail(result.message);
  const stated = result?.value ?? source.entry.objectDefinition;
  const secrets = result?.secrets.length ? result.secrets : source.secrets;

  // Taken for an absent one, a name such as `123` would widen the entry to other objects.
  for (const field of ['name', 'namespace']) {
    if (typeof (valueAt(stated, 'metadata', field) ?? '') !== 'string')
      throw fail(`The object definition's ${field} must be a string`);
  }
  const name = statedText(stated, 'name') || (slot.name ?? '');
  const namespace = resource.namespaced ? statedText(stated, 'namespace') || (slot.namespace ?? '') : '';
  if (slot.namespace && namespace !== slot.namespace)
    throw fail(
      "The object definition's namespace must match the result from the namespace selector after template resolution",
    );
  if (slot.name && name !== slot.name)
    throw fail(
      "The object definition's name must match the result from the object selector after template resolution",
    );
  if (resource.namespaced && !namespace)
    throw fail(noNamespace(resource.kind, redactName(name, secrets), 'after template resolution'));
  // Only now can `.Object` be read.
  if (slot.name && !known)
    return targetAt(reader, { ...source, secrets }, resource, { ...slot, namespace }, render);

  const metadata = {
    ...objectAt(stated, 'metadata'),
    name: name || undefined,
    namespace: namespace || undefined,
  };
  const statesName = statedText(stated, 'name') !== '';
  const definition = { ...stated, metadata };
  const target = { ...source, secrets, resource, slot, namespace, name, statesName, definition };
  try {
    if (!name) return { ...target, objects: await reader.list(resource, namespace) };
    const found = known ? object : await reader.get(resource, { namespace, name });
    return { ...target, objects: found ? [found] : [] };
  } catch (error) {
    throw new EntryFailure(readError(target, error));
  }
}
