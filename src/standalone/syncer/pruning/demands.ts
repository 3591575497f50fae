import { messageOf } from '../../../api/errors.js';
import { stringAt, type JsonObject } from '../../../api/json.js';
import { groupOf } from '../../../api/resources.js';
import type { Member, OwnedObject, Want } from '../../providers/provider.js';
import type { SyncerContext } from '../context.js';
import { evaluationOf, redactError } from '../evaluation.js';
import { providerFor } from '../options.js';
import type { Replica } from '../replica.js';
import type { ReplicaTemplate } from '../templates.js';
import type { Demand } from './decide.js';

interface Question {
  readonly member: Member;
  /** Whether a want bears on any object that waits to be pruned. */
  readonly matters: (want: Want) => boolean;
  readonly signal: AbortSignal;
}

/** What every template of these replicas wants, by live reads. It changes nothing. */
export async function gatherDemands(
  context: SyncerContext,
  replicas: readonly Replica[],
  question: Question,
): Promise<Demand[]> {
  const demands: Demand[] = [];
  for (const replica of replicas) {
    for (const template of replica.templates) {
      const wants = ownedBy(context, replica, template).map(wantFor).filter(question.matters);
      const definitions = template.errorMessage === undefined ? [template.definition] : template.definitions;
      for (const definition of definitions)
        for (const want of await wantsOf(context, { replica, name: template.name, definition }, question))
          wants.push(want);
      const state = stateOf(context, replica, template);
      if (wants.length > 0) demands.push({ replica: replica.name, template: template.name, state, wants });
    }
  }
  return demands;
}

/** What the policies want that the hub has yet to deliver. */
export async function gatherUndelivered(
  { options }: SyncerContext,
  replicas: readonly Replica[],
  signal: AbortSignal,
): Promise<Demand[]> {
  const present = new Set(replicas.map(({ name }) => name));
  return ((await options.undelivered?.(signal)) ?? []).map(({ replica, wants, isRolledBack }) => ({
    replica,
    template: '(undelivered)',
    state: present.has(replica) || isRolledBack ? 'outdated' : 'other',
    wants,
  }));
}

function ownedBy(
  { inventory }: SyncerContext,
  replica: Replica,
  template: ReplicaTemplate,
): readonly OwnedObject[] {
  const record = template.errorMessage === undefined ? inventory.get(template.id) : undefined;
  return record?.replica === replica.name ? record.owned : [];
}

function wantFor(object: OwnedObject): Want {
  const { kind, namespace, name } = object;
  return { group: groupOf(object), kind, namespace, name, isCertain: false };
}

function stateOf(
  { templateStates }: SyncerContext,
  replica: Replica,
  template: ReplicaTemplate,
): Demand['state'] {
  const templateState = templateStates.peek(replica.name, template.name);
  const basis = templateState?.template === template ? templateState.basis : undefined;
  return basis === 'evaluated' || basis === 'waiting' ? basis : 'other';
}

async function wantsOf(
  context: SyncerContext,
  template: { readonly replica: Replica; readonly name: string; readonly definition: JsonObject },
  { member, matters, signal }: Question,
): Promise<Want[]> {
  const { options } = context;
  const { definition, name } = template;
  const [apiVersion = '', kind = ''] = [stringAt(definition, 'apiVersion'), stringAt(definition, 'kind')];
  const own = providerFor(options, { apiVersion, kind });
  // A template that is passed through wants itself, in the cluster's namespace unless its kind is cluster-scoped.
  const wants: Want[] = own
    ? []
    : [{ group: groupOf({ apiVersion }), kind, namespace: options.cluster, name, isCertain: true }];
  for (const provider of own ? [own] : options.providers) {
    if (!provider.wants) continue;
    const evaluation = evaluationOf(context, { ...template, member, signal });
    try {
      const answer = await provider.wants(evaluation, matters);
      for (const want of answer) wants.push(own ? want : { ...want, isCertain: false });
    } catch (error) {
      signal.throwIfAborted();
      redactError(error, evaluation.secrets);
      throw new Error(`cannot tell what ${template.replica.name} wants: ${messageOf(error)}`, {
        cause: error,
      });
    }
  }
  return wants.filter(matters);
}
