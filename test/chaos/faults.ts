import {
  CONFIG_MAPS,
  NAMESPACES,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENTS,
  POLICIES,
  POLICY_OVERRIDES,
  POLICY_ROLLOUTS,
  POLICY_SETS,
  SECRETS,
  type Resource,
} from '../../src/api/resources.js';
import { eventually } from '../support/eventually.js';
import { isWrite, type ApiRequest, type Lift, type Match } from '../support/proxy.js';
import type { Ledger } from './ledger.js';
import type { OperatorSite, SupervisedOperator } from './operator.js';
import type { Random } from './random.js';
import type { Recorder } from './recorder.js';

export const INPUT_RESOURCES = [
  POLICIES,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENTS,
  POLICY_SETS,
  POLICY_ROLLOUTS,
  POLICY_OVERRIDES,
  CONFIG_MAPS,
  SECRETS,
];
const WATCHED_RESOURCES = [...INPUT_RESOURCES, NAMESPACES];

export interface FaultSite extends OperatorSite {
  readonly operator: SupervisedOperator;
  readonly ledger: Ledger;
  readonly recorder: Recorder;
  readonly random: Random;
  /** Call each time that the fault really strikes. */
  readonly struck: (detail?: string) => void;
}

export interface Fault {
  readonly name: string;
  readonly weight: number;
  /** A fault that lasts gives the means to end it. */
  readonly begin: (site: FaultSite) => Promise<Lift | undefined> | Lift | undefined;
}

/** About half of the eligible requests. */
function sometimes({ random, ledger, struck }: FaultSite, eligible: (request: ApiRequest) => boolean): Match {
  return (request) => {
    if (!eligible(request) || !random.chance(0.5)) return false;
    const { verb, plural, namespace, name } = request;
    if (plural === POLICIES.plural && (verb === 'watch' || verb === 'list') && !namespace)
      ledger.blinded = true;
    struck(`${verb} ${plural} ${namespace}/${name}`);
    return true;
  };
}

const answer = (status: number, eligible: (request: ApiRequest) => boolean): Fault => ({
  name: `answer ${status}`,
  weight: 2,
  begin: (site) => site.proxy.fail(sometimes(site, eligible), status),
});

export const KILL: Fault = {
  name: 'kill the operator',
  weight: 2,
  async begin({ operator, ledger, struck }) {
    if (!operator.isAlive) return undefined;
    ledger.blinded = true;
    const step = ledger.timeline.act({ kind: 'restart' });
    await operator.stop();
    struck(`#${step}`);
    return () => operator.start();
  },
};

/** Too costly to draw at random, as is a kill of a real process. The runner gives them to some seeds. */
export const RESTART: Fault = {
  name: 'restart the API server',
  weight: 0,
  async begin({ hub, proxy, ledger, recorder, random, struck }) {
    ledger.blinded = true;
    // No watch resumes across a restart, so the operator's writes wait until the recorder watches again.
    const release = proxy.holdRequests(isWrite);
    await recorder.catchUp();
    await recorder.stop();
    await hub.stopApiServer();
    if (random.chance(0.5)) await hub.compact();
    await hub.startApiServer();
    for (const resource of INPUT_RESOURCES) await eventually(() => hub.client.list(resource));
    await recorder.start();
    release();
    struck();
    return undefined;
  },
};

export const watchFaults = (resources: readonly Resource[]): Fault[] => [
  {
    name: 'stall watches',
    weight: 5,
    begin({ proxy, random, struck }) {
      const resource = random.pick(resources);
      if (proxy.openWatches({ plural: resource.plural }).length > 0) struck(resource.plural);
      return proxy.holdWatches(resource);
    },
  },
  {
    name: 'cut watches',
    weight: 2,
    begin({ proxy, random, struck }) {
      const plurals = random.some(resources).map(({ plural }) => plural);
      const match: Match = ({ plural }) => plurals.includes(plural);
      if (proxy.openWatches(match).length > 0) struck(plurals.join());
      proxy.dropWatches(match);
      return undefined;
    },
  },
];

export const FAULTS: readonly Fault[] = [
  KILL,
  {
    name: 'compact etcd',
    weight: 1,
    async begin({ hub, struck }) {
      await hub.compact();
      struck();
      return undefined;
    },
  },
  ...watchFaults(WATCHED_RESOURCES),
  {
    // The watch cache hides a compaction, so this is what makes a running operator list again.
    name: 'expire watches',
    weight: 1,
    begin(site) {
      const lift = site.proxy.fail(
        sometimes(site, ({ verb }) => verb === 'watch'),
        410,
      );
      site.proxy.dropWatches();
      return lift;
    },
  },
  answer(409, isWrite),
  answer(429, () => true),
  answer(500, () => true),
  { name: 'lose a reply', weight: 3, begin: (site) => site.proxy.loseReplies(sometimes(site, isWrite)) },
];
