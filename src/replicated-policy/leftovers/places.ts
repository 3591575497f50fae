// Lists the fields and list items that an object's definition states, so that two definitions can be compared.
import {
  canonicalJson,
  isJsonArray,
  isJsonObject,
  objectAt,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../api/json.js';
import type { Leftover } from '../../api/leftovers.js';
import { without } from '../../api/object.js';
import type { Budget } from '../../templates/limits.js';
import { OPENER } from '../../templates/managed/dialect.js';

const CHARACTERS_PER_STEP = 64;
/** A template on the cluster can give a map or a list only through these. */
const GIVES_STRUCTURE = /toLiteral|copy(?:ConfigMap|Secret)Data/;

/** The fields by which `musthave` finds the live item to change, for the lists where that is not `name` alone. */
const IDENTITIES: ReadonlyMap<string, readonly string[]> = new Map([
  ['subjects', ['kind', 'namespace', 'name']],
  ['volumeMounts', ['mountPath']],
  ['volumeDevices', ['devicePath']],
  ['limits', ['type']],
  ['topologySpreadConstraints', ['topologyKey', 'whenUnsatisfiable']],
  ['resizePolicy', ['resourceName']],
]);

/** A map's key, or a list's item with its name if it has one. */
export type Step = string | { readonly item: string | undefined };

export interface Place {
  /** Equal for the same place in two definitions. It may hold a value, so it is never shown. */
  readonly id: string;
  readonly steps: readonly Step[];
  /** A `Map` has members, which have places of their own. */
  readonly type: Extract<Leftover['type'], 'Field' | 'Item' | 'NotCompared'> | 'Map';
  /** The id of the nearest list item that it is inside. */
  readonly within: string | undefined;
}

/** `undefined` for an item that only an equal one matches. */
function identityOf(item: Json, list: Step | undefined): Json | undefined {
  const name = stringAt(item, 'name');
  const own = typeof list === 'string' ? IDENTITIES.get(list) : undefined;
  const fields = list === 'ports' && name === undefined ? ['port', 'protocol'] : (own ?? []);
  const values = fields.map((field) => valueAt(item, field) ?? null);
  return (values[0] ?? null) === null ? name : values;
}

/** `status` and the rest of the metadata are never written, and a Secret's `stringData` is stored as `data`. */
function writtenPartOf(object: JsonObject): JsonObject {
  const { labels, annotations } = objectAt(object, 'metadata') ?? {};
  const written = { ...without(object, 'apiVersion', 'kind', 'status'), metadata: { labels, annotations } };
  const stringData = objectAt(object, 'stringData');
  if (object.kind !== 'Secret' || !stringData || typeof object.data === 'string') return written;
  return { ...written, stringData: undefined, data: { ...objectAt(object, 'data'), ...stringData } };
}

/** Throws a `LimitError` once the budget is spent. */
export function placesOf(object: JsonObject, budget: Budget): Place[] {
  const places: Place[] = [];
  const add = (place: Place): void => {
    budget.step(1 + place.steps.length + place.id.length / CHARACTERS_PER_STEP);
    places.push(place);
  };
  const visitMembers = (map: JsonObject, { id, steps, within }: Omit<Place, 'type'>): void => {
    for (const [key, value] of Object.entries(map))
      visit(value, { id: `${id}.${JSON.stringify(key)}`, steps: [...steps, key], within });
  };
  const visit = (value: Json | undefined, at: Omit<Place, 'type'>): void => {
    if (value === undefined || value === null) return;
    if (isJsonArray(value)) {
      for (const item of value) {
        const identity = identityOf(item, at.steps.at(-1));
        const id = `${at.id}[${canonicalJson(identity ?? item)}]`;
        const steps = [...at.steps, { item: stringAt(item, 'name') }];
        add({ id, steps, type: 'Item', within: at.within });
        if (identity !== undefined && isJsonObject(item)) visitMembers(item, { id, steps, within: id });
      }
    } else if (isJsonObject(value)) {
      const isLeaf = Object.keys(value).length === 0 && at.steps[0] !== 'metadata';
      add({ ...at, type: isLeaf ? 'Field' : 'Map' });
      visitMembers(value, at);
    } else if (typeof value === 'string' && value.includes(OPENER) && GIVES_STRUCTURE.test(value)) {
      add({ ...at, id: `${at.id}=${value}`, type: 'NotCompared' });
    } else {
      add({ ...at, type: 'Field' });
    }
  };
  visitMembers(writtenPartOf(object), { id: '', steps: [], within: undefined });
  return places;
}
