import { stringAt } from '../../api/json.js';
import { CONFIG_MAPS } from '../../api/resources.js';
import type { Row } from './printer.js';
import { CLUSTERS, type DemoCluster, type Stage, until } from './stage.js';

/** The ConfigMap that the example policy asks for on each member. */
export const SETTINGS = { namespace: 'default', name: 'storefront' } as const;

async function settingsOn({ members, signal }: Stage, cluster: DemoCluster): Promise<Row> {
  const configMap = await members[cluster].client.get(CONFIG_MAPS, SETTINGS, { signal });
  const valueOf = (key: string): string => stringAt(configMap, 'data', key) ?? '';
  return { cluster, region: valueOf('region'), logLevel: valueOf('logLevel'), workers: valueOf('workers') };
}

/** As each member's own API server has them. */
export function readSettings(stage: Stage): Promise<Row[]> {
  return Promise.all(CLUSTERS.map((cluster) => settingsOn(stage, cluster)));
}

export async function awaitSetting(
  stage: Stage,
  cluster: DemoCluster,
  key: string,
  value: string,
): Promise<void> {
  await until(
    stage,
    `${key} to be ${value} on ${cluster}`,
    async () => (await settingsOn(stage, cluster))[key] === value,
  );
}
