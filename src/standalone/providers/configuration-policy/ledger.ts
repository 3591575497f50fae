import { z } from 'zod';
import type { JsonObject } from '../../../api/json.js';
import { isTerminating, versionOf, type ObjectName } from '../../../api/object.js';
import { groupOf, type Resource } from '../../../api/resources.js';
import { redactName } from '../../../encryption/redaction/redact.js';
import type { Evaluation, OwnedObject } from '../provider.js';
import type { Spec } from './spec.js';

export const trackedSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string(),
  name: z.string(),
  uid: z.string(),
  createdByPolicy: z.boolean(),
  /** Deleted to be made anew: its successor inherits the mark, or the lack of it. */
  recreating: z.boolean().optional(),
  /** Its name or namespace was made from a secret, and is for no message. */
  /** The stored name of `nameIsSensitive`. */
  unmentionable: z.boolean().optional(),
});

type Tracked = Readonly<z.infer<typeof trackedSchema>>;
type Place = ObjectName & {
  readonly resource: Pick<Resource, 'apiVersion' | 'kind'>;
  readonly secrets?: readonly string[];
};

/** The same in every version of the API. */
export function identityOf({ resource, namespace, name }: Place): string {
  return [groupOf(resource), resource.kind, namespace, name].join('/');
}

export function identityOfTracked(tracked: OwnedObject): string {
  return identityOf({ ...tracked, resource: tracked });
}

export function ownedObjectOf(record: Tracked): OwnedObject {
  const { apiVersion, kind, namespace, name, uid, createdByPolicy, unmentionable } = record;
  return { apiVersion, kind, namespace, name, uid, created: createdByPolicy, nameIsSensitive: unmentionable };
}

/** The objects that the policy created or inherited as created, and under `DeleteAll` those that it manages by name. */
export class Ledger {
  readonly #records: Map<string, Tracked>;
  readonly #pruning: Spec['pruneObjectBehavior'];
  #hasWrites = false;

  constructor(
    spec: Spec,
    tracked: readonly Tracked[],
    private readonly inherit?: Evaluation['inherit'],
  ) {
    this.#records = new Map(tracked.map((record) => [identityOfTracked(record), record]));
    this.#pruning = spec.remediationAction === 'enforce' ? spec.pruneObjectBehavior : 'None';
  }

  /** Whether it records a creation or a recreation, which must be remembered even if the evaluation rejects. */
  get hasWrites(): boolean {
    return this.#hasWrites;
  }

  get tracked(): Tracked[] {
    return [...this.#records.values()];
  }

  get owned(): OwnedObject[] {
    return this.tracked.filter((record) => this.owns(record)).map(ownedObjectOf);
  }

  find(place: Place): Tracked | undefined {
    return this.#records.get(identityOf(place));
  }

  owns({ createdByPolicy }: Tracked): boolean {
    return this.#pruning === 'DeleteAll' || (this.#pruning === 'DeleteIfCreated' && createdByPolicy);
  }

  /** For an object that an entry wants by name. If its uid is not the recorded one, it must be a live read. */
  noteSeen(place: Place, object: JsonObject | undefined): void {
    const known = this.find(place);
    if (known?.recreating && (!object || (isTerminating(object) && versionOf(object).uid === known.uid)))
      return;
    const uid = object && versionOf(object).uid;
    const inherited = uid === undefined ? undefined : this.inherit?.(uid);
    const created = inherited?.created === true || (known?.uid === uid && known?.createdByPolicy === true);
    if (object && (created || this.#pruning === 'DeleteAll')) this.#put(place, object, created);
    else this.#records.delete(identityOf(place));
  }

  /** For an object that the policy is known to want, without an evaluation. */
  noteHandedOver({ uid }: OwnedObject): void {
    const inherited = this.inherit?.(uid);
    if (!inherited) return;
    const { created = false, nameIsSensitive, ...object } = inherited;
    const known = this.#records.get(identityOfTracked(object));
    if ((created || this.#pruning === 'DeleteAll') && (!known || (known.uid === uid && created)))
      this.#records.set(identityOfTracked(object), {
        ...object,
        createdByPolicy: created,
        unmentionable: nameIsSensitive,
      });
  }

  noteRecreating(place: Place, object: JsonObject): void {
    this.#put(place, object, this.find(place)?.createdByPolicy ?? false, true);
    this.#hasWrites = true;
  }

  noteCreated(place: Place, object: JsonObject): void {
    const known = this.find(place);
    this.#put(place, object, known?.recreating ? known.createdByPolicy : true);
    this.#hasWrites = true;
  }

  forget(record: Tracked): void {
    this.#records.delete(identityOfTracked(record));
  }

  #put(place: Place, object: JsonObject, createdByPolicy: boolean, recreating?: true): void {
    const { resource, namespace, name, secrets = [] } = place;
    const unmentionable = [namespace, name].some((text) => redactName(text, secrets) !== text) || undefined;
    const { apiVersion, kind } = resource;
    const record = { apiVersion, kind, namespace, name, uid: versionOf(object).uid, createdByPolicy };
    this.#records.set(identityOf(place), { ...record, recreating, unmentionable });
  }
}
