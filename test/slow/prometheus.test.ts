import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { z } from 'zod';
import { USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { Teardown } from '../../src/runtime/teardown.js';
import { LOOPBACK } from '../../src/sandbox/loopback.js';
import { policy } from '../support/objects.js';
import { readComponent, RULES, startPrometheus } from '../support/prometheus.js';
import { isWrite } from '../support/proxy.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const panelSchema = z.object({ title: z.string(), targets: z.array(z.object({ expr: z.string() })) });
const PANELS = z
  .object({ panels: z.array(panelSchema) })
  .parse(JSON.parse(readComponent('dashboard.json')))
  .panels.map(({ title, targets }) => ({
    title,
    queries: targets.map(({ expr }) => expr.replaceAll('$__rate_interval', '1m')),
  }));
/** This operator has no keys, no history and no members. */
const EMPTY_PANELS = [
  'Oldest key',
  'History events',
  'Evaluations on members (standalone)',
  'Writes to members (standalone)',
];

const world = useWorld({
  operator: {
    metricsAddress: { host: LOOPBACK, port: 0 },
    leaderElection: { namespace: 'default' },
  },
});
let scene: Scene;

beforeAll(async () => {
  scene = await world.scene(1);
  await scene.place(policy('written'));
  await scene.replica('written', scene.a);
  world.proxy.fail((request) => isWrite(request) && request.namespace === scene.a);
  await scene.place(policy('refused'));
});

describe.each([true, false])('a real Prometheus with honorLabels %s', (honorLabels) => {
  const teardown = new Teardown();
  let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
  beforeAll(async () => {
    const address = `${LOOPBACK}:${world.operator.metricsPort}`;
    const labels = { namespace: USUAL_NAMESPACE, pod: 'operator' };
    prometheus = teardown.own(await startPrometheus({ address, honorLabels, labels }));
    await eventually(async () => expect(await prometheus.query('up')).toMatchObject([{ value: 1 }]));
  });
  afterAll(() => teardown.run());

  it("raises one alert, which names the failing policy's own namespace", async () => {
    const labels = {
      alertname: 'PolicyPropagatorPropagationFailing',
      namespace: scene.namespace,
      name: 'refused',
    };
    await eventually(async () => expect(await prometheus.query('ALERTS')).toMatchObject([{ labels }]));
    const [stored] = await prometheus.query('policy_propagation_failure_total');
    expect(stored?.labels.namespace).toBe(honorLabels ? scene.namespace : USUAL_NAMESPACE);
    for (const { alert, expr } of RULES.filter((rule) => rule.alert !== labels.alertname))
      expect(await prometheus.query(expr), alert).toEqual([]);
  });

  it("answers the dashboard's queries", async () => {
    for (const { title, queries } of PANELS)
      await eventually(async () => {
        const answers = await Promise.all(queries.map(prometheus.query));
        if (!EMPTY_PANELS.includes(title)) expect(answers, title).not.toContainEqual([]);
      });
    const [failedWrites = ''] = PANELS.find(({ title }) => title === 'Failed writes')?.queries ?? [];
    expect(await prometheus.query(failedWrites)).toMatchObject([
      { labels: { namespace: scene.namespace, name: 'refused' } },
    ]);
  });
});
