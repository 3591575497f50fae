import { messageOf } from '../../api/errors.js';
import { objectAt, type JsonObject } from '../../api/json.js';
import { versionOf, type ObjectVersion } from '../../api/object.js';
import { namespaced, SECRETS } from '../../api/resources.js';
import { formatTime } from '../../api/time.js';
import type { KubeClient } from '../../kube/client.js';
import { byName } from '../../kube/paths.js';
import type { InformerGroup } from '../../runtime/cache/informer-group.js';
import type { Logger } from '../../runtime/logger.js';
import type { Database, SchemaUpdate } from './database.js';
import { settingsFromSecret } from './secret-settings.js';
import type { DatabaseSettings } from './settings.js';

export const DATABASE_SECRET_NAME = 'governance-policy-database';
const CORE_EVENTS = namespaced('v1', 'Event', 'events');
const COMPONENT = 'compliance-events-api';
const SEE_LOGS = 'See the governance-policy-propagator logs for more details.';

/** Word for word what existing alerts match on. */
const EVENTS: Readonly<Record<SchemaUpdate, JsonObject>> = {
  migrated: {
    type: 'Normal',
    reason: 'OCMComplianceEventsDB',
    message: 'The compliance events database schema was successfully updated to version 2',
  },
  unreachable: {
    type: 'Warning',
    reason: 'OCMComplianceEventsDBError',
    message: `Failed to initialize the database migration client ${SEE_LOGS}`,
  },
  failed: {
    type: 'Warning',
    reason: 'OCMComplianceEventsDBError',
    message: `Failed to perform the database migration. The compliance events endpoint will not start until this is resolved. ${SEE_LOGS}`,
  },
};

export function decodedData(secret: JsonObject): Record<string, string> {
  const entries = Object.entries(objectAt(secret, 'data') ?? {});
  return Object.fromEntries(
    entries.map(([key, value]) => [
      key,
      typeof value === 'string' ? Buffer.from(value, 'base64').toString() : '',
    ]),
  );
}

function settingsOf(data: Record<string, string>, log: Logger): DatabaseSettings | undefined {
  try {
    const settings = settingsFromSecret(data);
    if (settings.sslMode !== 'verify-full')
      log.info({ sslmode: settings.sslMode }, 'The history database is safer with sslmode verify-full');
    return settings;
  } catch (error) {
    log.error(
      { secret: DATABASE_SECRET_NAME, error: messageOf(error) },
      'The database Secret is invalid, so history is off',
    );
    return undefined;
  }
}

/** Configures the database from its Secret, for as long as the informers run. */
export function followSecret(
  client: KubeClient,
  informers: InformerGroup,
  namespace: string,
  database: Database,
  log: Logger,
): void {
  const { store } = informers.add<ObjectVersion & { readonly data: Record<string, string> }>({
    client,
    resource: SECRETS,
    namespace,
    fieldSelector: byName(DATABASE_SECRET_NAME),
    transform: (secret) => ({ ...versionOf(secret), data: decodedData(secret) }),
  });
  store.subscribe(({ after }) => {
    if (!after) log.info('The database Secret is gone, so history is off');
    database.configure(after && settingsOf(after.data, log));
  });
}

export async function recordSchemaEvent(
  client: KubeClient,
  namespace: string,
  updates: SchemaUpdate,
  now: number,
): Promise<void> {
  await client.create(CORE_EVENTS, {
    ...EVENTS[updates],
    metadata: { namespace, name: `${COMPONENT}.${(BigInt(Math.floor(now)) * 1_000_000n).toString(16)}` },
    involvedObject: { apiVersion: 'v1', kind: 'Secret', namespace, name: DATABASE_SECRET_NAME },
    source: { component: COMPONENT },
    reportingComponent: COMPONENT,
    firstTimestamp: formatTime(now),
    lastTimestamp: formatTime(now),
    count: 1,
  });
}
