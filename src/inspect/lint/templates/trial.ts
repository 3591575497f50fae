import { randomBytes } from 'node:crypto';
import { MARKER_PREFIX } from '../../../api/ciphertext.js';
import type { JsonObject } from '../../../api/json.js';
import { stringsIn } from '../../../templates/compile.js';
import type {
  CompiledDefinition,
  LookupSource,
  PolicyMetadata,
  RenderResult,
} from '../../../templates/environment.js';
import { isClusterScoped } from './scope.js';

const MAX_KEYS = 500;
const CLUSTER = 'any-cluster';
/** It serves as text, as a number and as a boolean. */
const STAND_IN = '1';
const STAND_IN_SECRET = Buffer.from('a-stand-in-for-a-secret').toString('base64');

export interface Trial {
  readonly result: RenderResult;
  /** The result may say more about the stand-ins than about the template. */
  readonly readStandIns: boolean;
}

/** A definition as members might get it. Each is absent if its trial failed or was not needed. */
export interface HubOutput {
  readonly rendered?: JsonObject;
  /** For a cluster that has no labels. */
  readonly unlabelled?: JsonObject;
}

interface TrialOptions {
  readonly hasAccount: boolean;
  readonly hasLabels: boolean;
}

/** Renders for a made-up cluster, on a hub where every object exists and has every key that the template names. */
export async function tryRender(
  compiled: CompiledDefinition,
  definition: JsonObject,
  policy: PolicyMetadata,
  { hasAccount, hasLabels }: TrialOptions,
): Promise<Trial> {
  const text = stringsIn(definition)
    .filter((string) => string.includes('hub'))
    .join(' ');
  const words = new Set([CLUSTER, ...(text.match(/[\w-]+/g) ?? []), ...(text.match(/[\w./-]+/g) ?? [])]);
  const keys = [...words].slice(0, MAX_KEYS);
  let readStandIns = false;
  const lookups: LookupSource = {
    isNamespaced: (apiVersion, kind) => !isClusterScoped(apiVersion, kind),
    read({ apiVersion, kind, namespace, name }, part) {
      readStandIns = true;
      const all = (value: string): JsonObject =>
        Object.fromEntries((part.kind === 'dataKey' ? [part.key] : keys).map((key) => [key, value]));
      const labels = hasLabels || kind !== 'ManagedCluster' ? all(STAND_IN) : {};
      const metadata = { name: name || 'any', namespace, labels, annotations: {} };
      return [
        {
          apiVersion,
          kind,
          metadata,
          data: all(kind === 'Secret' ? STAND_IN_SECRET : STAND_IN),
          spec: {},
          status: {},
        },
      ];
    },
  };
  const result = await compiled.render({
    clusterName: CLUSTER,
    policy,
    scope: hasAccount ? 'account' : 'confined',
    lookups,
    encrypt: () => MARKER_PREFIX + randomBytes(16).toString('base64'),
    now: Date.now,
    randomBytes,
  });
  return { result, readStandIns };
}
