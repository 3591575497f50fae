import { messageOf } from './errors.js';
import { valueAt, type JsonObject } from './json.js';
import type { LabelSelector } from './label-selector.js';
import { parseWith } from './object.js';
import { overrideHeadOf, parseOverrideSpec, type OverrideHead, type Patching } from './override-spec.js';
import { selectorFrom, selectorSpecSchema } from './selector-spec.js';

export interface PolicyOverride extends OverrideHead {
  readonly selector: LabelSelector;
  readonly priority: number;
  /** Absent for an exemption. */
  readonly patching: Patching | undefined;
}

/**
 * One that is not valid neither lapses nor removes anything: it marks the definitions of the clusters that
 * it picks, and those are all clusters if the error is in its selector.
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
