import { expect } from 'vitest';
import { isJsonArray, isJsonObject, stringAt, type Json, type JsonObject } from '../../src/api/json.js';
import type { Compliance } from '../../src/api/policy.js';
import type { Resource } from '../../src/api/resources.js';
import { eventually } from './eventually.js';
import type { Scene } from './scene.js';

export const row = (cluster: string, compliant?: Compliance): JsonObject => ({
  clustername: cluster,
  clusternamespace: cluster,
  compliant,
});

function hasEmptyValue(value: Json | undefined): boolean {
  if (isJsonArray(value)) return value.length === 0 || value.some(hasEmptyValue);
  return isJsonObject(value) ? Object.values(value).some(hasEmptyValue) : value === '' || value === null;
}

/** What holds of every status of a root or a set, at every moment. */
function expectWellFormed(status: JsonObject): void {
  expect(hasEmptyValue(status)).toBe(false);
  const column = (list: string, field: string) => {
    const items = status[list];
    return isJsonArray(items) ? items.map((item) => stringAt(item, field)) : [];
  };
  const [bindings, clusters] = [column('placement', 'placementBinding'), column('status', 'clustername')];
  expect(bindings).toEqual(bindings.toSorted());
  expect(clusters).toEqual([...new Set(clusters)].sort());
  expect(column('status', 'clusternamespace')).toEqual(clusters);
  if (status.statusMessage) return;
  const verdicts = column('status', 'compliant');
  expect(status.compliant).toBe(
    ['NonCompliant', 'Pending', undefined, 'Compliant'].find((verdict) => verdicts.includes(verdict)),
  );
}

/** Waits for exactly this status, and holds every status seen on the way to the invariants. */
export async function expectStatus(
  scene: Scene,
  resource: Resource,
  name: string,
  expected: JsonObject,
): Promise<void> {
  const seen: JsonObject[] = [];
  await eventually(async () => {
    const status = await scene.statusOf(resource, name);
    if (status) seen.push(status);
    expect(status).toEqual(expected);
  });
  seen.forEach(expectWellFormed);
}
