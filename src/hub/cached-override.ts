import { messageOf } from '../api/errors.js';
import { valueAt, type JsonObject } from '../api/json.js';
import { parseWith } from '../api/object.js';
import { overrideHeadOf, parseOverrideSpec, type OverrideHead, type Patching } from '../api/override.js';
import type { LabelSelector } from '../api/label-selector.js';
import { selectorFrom, selectorSpecSchema } from '../api/selector-spec.js';

export interface PolicyOverride extends OverrideHead {
  readonly selector: LabelSelector;
  readonly priority: number;
  /** Absent for an exemption. */
  readonly patching: Patching | undefined;
}

/**
 * One that is not valid neither lapses nor removes anything: it marks the definitions of the clusters that
 * it picks, and those are all clusters if the fault is in its selector.
 */
export function parseOverride(object: JsonObject): PolicyOverride {
  const head = overrideHeadOf(object);
  let selector: LabelSelector = [];
  try {
    const written = valueAt(object, 'spec', 'clusterSelector');
    selector = selectorFrom(parseWith(selectorSpecSchema, written, 'spec.clusterSelector'));
    const { priority, exempt, patches } = parseOverrideSpec(object);
    return { ...head, selector, priority, patching: exempt ? undefined : { override: head.name, patches } };
  } catch (error) {
    const patching = { override: head.name, patches: [], fault: messageOf(error) };
    return { ...head, selector, priority: 0, patching };
  }
}
