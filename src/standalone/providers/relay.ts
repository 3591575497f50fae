import { isJsonArray, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { metadataOf } from '../../api/object.js';
import { complianceSchema } from '../../api/policy.js';
import type { Resource } from '../../api/resources.js';
import { complianceOfObject } from '../syncer/dependencies.js';
import type { Report } from './provider.js';

/** What an object's own controller says of it. Nothing while that is silent, or speaks of an earlier spec. */
export function relayed({ apiVersion, kind }: Resource, object: JsonObject): Report[] {
  const { name, generation } = metadataOf(object);
  const observed =
    valueAt(object, 'status', 'lastEvaluatedGeneration') ?? valueAt(object, 'status', 'observedGeneration');
  const compliance = complianceSchema.safeParse(complianceOfObject(apiVersion, object)).data;
  if (!compliance || (typeof observed === 'number' && observed < generation)) return [];
  const history = valueAt(object, 'status', 'history');
  const newest = isJsonArray(history) ? stringAt(history[0], 'message') : undefined;
  return [
    {
      compliance,
      message: newest?.startsWith(`${compliance};`) ? newest : `${kind} ${name} is ${compliance}`,
    },
  ];
}
