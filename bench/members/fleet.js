import { CONFIG_MAPS, NAMESPACES, POLICIES, SYNC_TARGETS } from '../../dist/api/resources.js';
import { LABELS, USUAL_NAMESPACE } from '../../dist/api/well-known.js';
import { startHub } from '../../dist/sandbox/hub.js';
import { startMember } from '../../dist/sandbox/member.js';
import { MeasuredOperator } from '../fleet/operator.js';
import { Waiter } from '../fleet/waiter.js';
import { startHangingProxy } from './hanging-proxy.js';
import { prepareServer } from './join.js';
import { View } from './view.js';

/** One member in this many is reached through a proxy that can hang. */
const HANGING_EVERY = 10;
/** A member's list of its inventory scans those of all the names on its server, which no real member's does. */
const SERVERS = 4;

const names = (prefix, length) => Array.from({ length }, (_, index) => `${prefix}-${index}`);

/** The servers, the operator, the members that are still to join, and views of what the operator does. */
export async function startFleet(sizes, teardown) {
  const options = { notifiesProgress: true };
  const starting = [startHub(options), ...Array.from({ length: SERVERS }, () => startMember(options))].map(
    async (server) => teardown.own(await server),
  );
  await Promise.allSettled(starting);
  const [hub, ...servers] = await Promise.all(starting);
  await hub.client.create(NAMESPACES, { metadata: { name: USUAL_NAMESPACE } });
  await Promise.all(servers.map(prepareServer));

  const waiter = new Waiter();
  const onFailure = (error) => waiter.fail(error);
  const view = ({ client }, resource, labelSelector, valueOf) =>
    teardown.own(new View(client, resource, { labelSelector, valueOf, onFailure }));
  const sites = [];
  for (const server of servers) {
    const proxy = teardown.own(await startHangingProxy(server.client.endpoint.server));
    const objects = view(
      server,
      CONFIG_MAPS,
      `!${LABELS.inventory}`,
      ({ data }) => `${data?.value} ${data?.mark}`,
    );
    sites.push({ server, proxy, objects });
  }
  const members = names('member', sizes.members).map((name, index) => {
    const { server, proxy, objects } = sites[index % sites.length];
    const canHang = index % HANGING_EVERY === HANGING_EVERY - 1;
    return { name, server, objects, canHang, url: canHang ? proxy.url : server.client.endpoint.server };
  });

  const flags = ['--standalone', `--operator-namespace=${USUAL_NAMESPACE}`];
  const operator = teardown.own(new MeasuredOperator(hub, flags, onFailure));
  await operator.start();
  return {
    hub,
    servers,
    members,
    policies: names('policy', sizes.policies),
    operator,
    waiter,
    verdicts: view(hub, POLICIES, LABELS.rootPolicy, ({ status }) => status?.compliant),
    statuses: view(hub, SYNC_TARGETS, undefined, ({ status }) =>
      JSON.stringify({ ...status, lastHeartbeatTime: undefined }),
    ),
    hang: () => sites.forEach(({ proxy }) => proxy.hang()),
  };
}
