import { expect } from 'vitest';
import { isJsonArray, objectAt, stringAt, valueAt, type Json, type JsonObject } from '../../src/api/json.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import { eventually } from './eventually.js';
import { definition, templates } from './objects.js';
import type { Scene } from './scene.js';

/** The part of a policy's spec whose one definition takes its `spec.value` from this expression. */
export const valued = (expression: string): JsonObject =>
  templates(definition({ value: `<<hub ${expression} hub>>` }));

export function definitionOf(replica: JsonObject): JsonObject | undefined {
  const list = valueAt(replica, 'spec', 'policy-templates');
  return isJsonArray(list) ? objectAt(list[0], 'objectDefinition') : undefined;
}

export const valueOf = (replica: JsonObject): Json | undefined =>
  valueAt(definitionOf(replica), 'spec', 'value');

export const markOf = (replica: JsonObject): string | undefined =>
  stringAt(definitionOf(replica), 'metadata', 'annotations', ANNOTATIONS.templateError);

/** Waits until the replica has this value and no mark. */
export function rendersAs(scene: Scene, root: string, value: Json, cluster = scene.a): Promise<void> {
  return eventually(async () => {
    const replica = await scene.replica(root, cluster);
    expect({ value: valueOf(replica), mark: markOf(replica) }).toEqual({ value });
  });
}

/** Waits until the replica's mark contains this text. */
export function markedWith(scene: Scene, root: string, text: string, cluster = scene.a): Promise<void> {
  return eventually(async () => expect(markOf(await scene.replica(root, cluster))).toContain(text));
}

export async function warningsOn(scene: Scene, root: string): Promise<string> {
  const warnings = (await scene.events(root)).filter(({ type }) => type === 'Warning');
  return warnings.map((event) => stringAt(event, 'note')).join('\n');
}
