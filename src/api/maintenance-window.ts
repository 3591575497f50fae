import { z } from 'zod';
import { conditionsOf, type Condition } from './conditions.js';
import { messageOf } from './errors.js';
import { objectAt, stringAt, valueAt, type JsonObject } from './json.js';
import type { LabelSelector } from './label-selector.js';
import { metadataOf, parseWith, versionOf, type ObjectVersion } from './object.js';
import { selectorFrom, selectorSpecSchema } from './selector-spec.js';

const urgentPolicySchema = z.object({
  namespace: z.string(),
  name: z.string(),
  until: z.iso.datetime({ offset: true }).transform(Date.parse).optional(),
});

const specSchema = z.object({
  action: z.enum(['Allow', 'Deny']).default('Allow'),
  schedule: z.string().optional(),
  duration: z.string().optional(),
  start: z.string().optional(),
  end: z.string().optional(),
  timeZone: z.string().optional(),
  /** The key of a ManagedCluster's annotation, whose value comes before `timeZone`. */
  timeZoneAnnotation: z.string().optional(),
  enforcement: z.enum(['Always', 'InWindow']).default('Always'),
  newClusters: z.enum(['Pass', 'Hold']).default('Pass'),
  urgentPolicies: z.array(urgentPolicySchema).readonly().default([]),
});

export type WindowSpec = Readonly<z.infer<typeof specSchema>>;

export interface MaintenanceWindow extends ObjectVersion {
  readonly generation: number;
  /** A selector that cannot be read is empty, and so selects every cluster. */
  readonly selector: LabelSelector;
  readonly spec: WindowSpec;
  /** Why the spec cannot be read. Such a window holds its clusters. */
  readonly errorMessage: string | undefined;
  readonly status: JsonObject | undefined;
  readonly conditions: readonly Condition[];
}

function readSelector(object: JsonObject): Pick<MaintenanceWindow, 'selector'> & { errorMessage?: string } {
  try {
    const written = valueAt(object, 'spec', 'clusterSelector');
    return { selector: selectorFrom(parseWith(selectorSpecSchema, written, 'clusterSelector')) };
  } catch (error) {
    return { selector: [], errorMessage: `${messageOf(error)}, so it counts as selecting every cluster` };
  }
}

function readSpec(object: JsonObject): Pick<MaintenanceWindow, 'spec'> & { errorMessage?: string } {
  try {
    return { spec: parseWith(specSchema, object.spec, 'the spec') };
  } catch (error) {
    const enforcement = stringAt(object, 'spec', 'enforcement') === 'InWindow' ? 'InWindow' : 'Always';
    return { spec: specSchema.parse({ enforcement, newClusters: 'Hold' }), errorMessage: messageOf(error) };
  }
}

/** It does not throw for a bad spec: a window that was ignored would let everything through. */
export function parseWindow(object: JsonObject): MaintenanceWindow {
  const [selection, settings] = [readSelector(object), readSpec(object)];
  return {
    ...versionOf(object),
    generation: metadataOf(object).generation,
    selector: selection.selector,
    spec: settings.spec,
    errorMessage: selection.errorMessage ?? settings.errorMessage,
    status: objectAt(object, 'status'),
    conditions: conditionsOf(object),
  };
}
