import { expect } from 'vitest';
import { stringAt } from '../../src/api/json.js';
import { definitionsOf } from '../../src/api/policy.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import { templateIdOf } from '../../src/hub/history-ids.js';
import { eventually } from './eventually.js';
import { queryAt } from './postgres.js';
import type { Scene } from './scene.js';

/** Waits until the scene's events, as "compliance: message" in order of time, are exactly these. */
export function historyIs(
  url: string,
  scene: Scene,
  expected: readonly unknown[],
  cluster = scene.a,
): Promise<void> {
  const sql = `SELECT compliance || ': ' || message AS line FROM compliance_history WHERE policy_namespace = $1 AND cluster = $2 ORDER BY time, id`;
  return eventually(async () =>
    expect((await queryAt(url, sql, [scene.namespace, cluster])).map(({ line }) => line)).toEqual(expected),
  );
}

export async function idsOn(scene: Scene, root: string, cluster = scene.a) {
  const replica = await scene.replica(root, cluster);
  return {
    parent: stringAt(replica, 'metadata', 'annotations', ANNOTATIONS.parentHistoryId),
    templates: definitionsOf(replica).map(templateIdOf),
  };
}

/** Waits until the replica's ids name its root and its first template in this database. */
export function idsAreIn(url: string, scene: Scene, root: string, cluster = scene.a) {
  return eventually(async () => {
    const ids = await idsOn(scene, root, cluster);
    const sql =
      'SELECT r.namespace, r.name, s.spec FROM parent_policies r, policies p JOIN specs s ON s.id = p.spec_id WHERE r.id = $1 AND p.id = $2';
    const [row] = await queryAt(url, sql, [ids.parent, ids.templates[0]]);
    expect(row).toMatchObject({ namespace: scene.namespace, name: root });
    return { ...ids, spec: row!.spec };
  });
}

export const REMOVED =
  'Disabled: The policy was removed because the parent policy no longer applies to this cluster';
