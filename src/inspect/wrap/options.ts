import type { LabelSelector } from '../../api/label-selector.js';
import type { JsonObject } from '../../api/json.js';
import { OWN_GROUP } from '../../api/resources.js';

/** On each object that belongs to one wrap, with that wrap's name. */
export const WRAP_LABEL = `${OWN_GROUP}/wrap`;

export interface WrapOptions {
  readonly name: string;
  /** On the hub. */
  readonly namespace: string;
  /** On the members, for objects that name none. */
  readonly targetNamespace?: string;
  readonly selector: LabelSelector;
  readonly clusterSet: string;
  readonly setBinding: boolean;
  readonly enforce: boolean;
  readonly prune: boolean;
  readonly complianceType: 'musthave' | 'mustonlyhave';
  /** The output will be applied server-side, so one object may be larger than an annotation. */
  readonly serverSide: boolean;
}

/** Of an object on the hub that belongs to this wrap alone. */
export function ownMetadata(name: string, options: WrapOptions): JsonObject {
  return { name, namespace: options.namespace, labels: { [WRAP_LABEL]: options.name } };
}
