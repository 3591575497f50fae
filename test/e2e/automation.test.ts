import { beforeAll, describe, expect, it } from 'vitest';
import {
  ANSIBLE_JOBS,
  DNSES,
  JOB_GENERATION_ANNOTATION,
  JOB_NAME_LABEL,
  JOB_VERSION_ANNOTATION,
  POLICY_AUTOMATIONS,
  RERUN_ANNOTATION,
} from '../../src/api/automation.js';
import { objectAt, stringAt, valueAt, type JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import type { Compliance } from '../../src/api/policy.js';
import { POLICIES } from '../../src/api/resources.js';
import { formatTime } from '../../src/api/time.js';
import { controllerReference } from '../../src/automation/job.js';
import { ANSIBLE_JOB_CRD, automation, AUTOMATION_DEF, openCrd } from '../support/ansible.js';
import { manifest, policy } from '../support/objects.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const world = useWorld();
const RERUN = { annotations: { [RERUN_ANNOTATION]: 'true' } };

const jobsOf = ({ namespace }: Scene, name = 'auto'): Promise<JsonObject[]> =>
  world.client.list(ANSIBLE_JOBS, { namespace, labelSelector: `${JOB_NAME_LABEL}=${name}` });
const varsOf = (job: JsonObject | undefined): JsonObject => objectAt(job, 'spec', 'extra_vars') ?? {};
const edit = (scene: Scene, patch: JsonObject): Promise<JsonObject> =>
  scene.patch(POLICY_AUTOMATIONS, 'auto', patch);
const field = async (scene: Scene, ...path: string[]): Promise<unknown> =>
  valueAt(await scene.get(POLICY_AUTOMATIONS, 'auto'), ...path);
const entries = async (scene: Scene): Promise<JsonObject> =>
  objectAt(await scene.statusOf(POLICY_AUTOMATIONS, 'auto'), 'clustersWithEvent') ?? {};

/** Waits until the automation's jobs, oldest first, name exactly these clusters. */
const ran = (scene: Scene, targets: readonly (readonly string[])[], name?: string): Promise<void> =>
  eventually(async () => {
    const versionAt = (job: JsonObject): number => Number(versionOf(job).resourceVersion);
    const jobs = (await jobsOf(scene, name)).sort((left, right) => versionAt(left) - versionAt(right));
    expect(jobs.map((job) => varsOf(job).target_clusters)).toEqual(targets);
  });
const disarmed = (scene: Scene): Promise<void> =>
  eventually(async () => expect(await field(scene, 'spec', 'mode')).toBe('disabled'));
const rerunDone = (scene: Scene): Promise<void> =>
  eventually(async () => expect(await field(scene, 'metadata', 'annotations')).toBeUndefined());
const remembers = (scene: Scene, clusters: readonly string[]): Promise<void> =>
  eventually(async () => expect(Object.keys(await entries(scene))).toEqual(clusters));
const owned = (scene: Scene): Promise<void> =>
  eventually(async () =>
    expect(await field(scene, 'metadata', 'ownerReferences')).toEqual([
      controllerReference(POLICIES, versionOf((await scene.get(POLICIES, 'p')) ?? {})),
    ]),
  );

/** Waits until the root's status has the verdict. */
async function report(scene: Scene, cluster: string, compliant: Compliance): Promise<void> {
  await scene.report('p', cluster, compliant);
  await eventually(async () =>
    expect((await scene.statusOf(POLICIES, 'p'))?.status).toContainEqual(
      expect.objectContaining({ clustername: cluster, compliant }),
    ),
  );
}

async function placed(clusterCount = 2): Promise<Scene> {
  const scene = await world.scene(clusterCount);
  await scene.place(policy('p'));
  await scene.placedOn('p', scene.clusters);
  return scene;
}

async function violated(): Promise<Scene> {
  const scene = await placed();
  await report(scene, scene.a, 'NonCompliant');
  return scene;
}

it('keeps the trigger until the AnsibleJob CRD arrives', async () => {
  const crds = [ANSIBLE_JOB_CRD, openCrd(DNSES)].map(({ metadata }) => metadata.name);
  await world.hub.kubectl(['delete', 'crd', ...crds, '--ignore-not-found']);
  await world.restart();
  const scene = await violated();
  await scene.create(automation('auto', 'p', 'once'));
  await eventually(() =>
    expect(
      world.proxy.count({ verb: 'create', plural: 'ansiblejobs', namespace: scene.namespace }),
    ).toBeGreaterThan(1),
  );
  await report(scene, scene.b, 'NonCompliant');
  expect(await field(scene, 'spec', 'mode')).toBe('once');
  expect(JSON.stringify(world.logs)).toContain('the hub has no AnsibleJob CRD');

  await scene.create(ANSIBLE_JOB_CRD);
  await disarmed(scene);
  await ran(scene, [[scene.a]]);
  expect(varsOf((await jobsOf(scene))[0]).hub_cluster).toBe('');
});

describe('with the CRD', () => {
  beforeAll(async () => {
    const scene = await world.scene(0);
    if (!(await scene.get(ANSIBLE_JOB_CRD.resource, ANSIBLE_JOB_CRD.metadata.name)))
      await scene.create(ANSIBLE_JOB_CRD);
    await scene.create(openCrd(DNSES));
    await eventually(() => scene.create(manifest(DNSES, 'cluster', { spec: { baseDomain: 'hub.test' } })));
    await eventually(() => jobsOf(scene));
  });

  describe.concurrent('modes', () => {
    it('runs once for the first violator, and again when armed again', async () => {
      const scene = await placed();
      await scene.create(automation('auto', 'p', 'once'));
      await owned(scene);
      const history = [{ lastTimestamp: '2030-01-01T00:00:00Z', message: 'missing' }];
      const details = [{ compliant: 'NonCompliant', history }];
      await scene.patchStatus(POLICIES, scene.replicaName('p'), { details }, scene.a);
      await report(scene, scene.a, 'NonCompliant');
      await report(scene, scene.b, 'NonCompliant');
      await disarmed(scene);
      expect((await jobsOf(scene)).map(varsOf)).toEqual([
        {
          policy_name: 'p',
          policy_namespace: scene.namespace,
          hub_cluster: 'hub.test',
          target_clusters: [scene.a],
          policy_sets: [],
          policy_violations: {
            [scene.a]: { compliant: 'NonCompliant', violation_message: 'missing', details },
          },
        },
      ]);

      await edit(scene, { spec: { mode: 'once' } });
      await disarmed(scene);
      await ran(scene, [[scene.a], scene.clusters]);
      expect(await field(scene, 'status')).toBeUndefined();
    });

    it('runs for every new violation', async () => {
      const scene = await violated();
      await scene.create(automation('auto', 'p', 'everyEvent'));
      await remembers(scene, [scene.a]);
      await report(scene, scene.b, 'NonCompliant');
      await remembers(scene, scene.clusters);
      await report(scene, scene.b, 'Compliant');
      await remembers(scene, [scene.a]);
      // An edit makes the controller look at the last job again, which it must find recorded.
      await edit(scene, { spec: { rescanAfter: '1m' } });
      await report(scene, scene.b, 'NonCompliant');
      await ran(scene, [[scene.a], [scene.b], [scene.b]]);
    });

    it('holds a repeated violation back until the delay runs out', async () => {
      const scene = await violated();
      await scene.create(automation('auto', 'p', 'everyEvent', { delayAfterRunSeconds: 3600 }));
      await remembers(scene, [scene.a]);
      await report(scene, scene.a, 'Compliant');
      await eventually(async () => {
        const entry = objectAt(await entries(scene), scene.a);
        expect(entry?.eventTime).not.toBe(entry?.automationStartTime);
      });
      await report(scene, scene.a, 'NonCompliant');
      await report(scene, scene.b, 'NonCompliant');
      await remembers(scene, scene.clusters);
      await ran(scene, [[scene.a], [scene.b]]);

      const automationStartTime = formatTime(Date.now() - 3_598_000);
      await scene.patchStatus(POLICY_AUTOMATIONS, 'auto', {
        clustersWithEvent: { [scene.a]: { automationStartTime } },
      });
      await report(scene, scene.b, 'Compliant');
      await ran(scene, [[scene.a], [scene.b], [scene.a]]);
    });

    it('gives one job for each rerun, also of a disabled policy', async () => {
      const scene = await world.scene(0);
      await scene.create(policy('p', { disabled: true }), automation('auto', 'p', 'once'));
      await owned(scene);
      for (let run = 0; run < 3; run++) {
        await edit(scene, { metadata: RERUN });
        await rerunDone(scene);
      }
      await ran(scene, [[], [], []]);
      expect(varsOf((await jobsOf(scene))[0]).policy_violations).toBeNull();
      expect(await field(scene, 'spec', 'mode')).toBe('once');
    });

    it('serves several automations that came before their policy', async () => {
      const scene = await world.scene();
      const long = 'long.'.repeat(50) + 'end';
      await scene.create(
        automation('off', 'p', 'disabled'),
        automation('auto', 'p', 'once', {}, RERUN),
        automation('each', 'p', 'everyEvent'),
        automation(long, 'p', 'once'),
      );
      await scene.place(policy('p'));
      await owned(scene);
      await rerunDone(scene);
      await report(scene, scene.a, 'NonCompliant');
      await ran(scene, [[], [scene.a]]);
      await ran(scene, [[scene.a]], 'each');
      await eventually(async () =>
        expect(await world.client.list(ANSIBLE_JOBS, { namespace: scene.namespace })).toHaveLength(4),
      );
      await ran(scene, [], 'off');
    });

    it('limits the details of many violators, but not their names', async () => {
      const scene = await placed(18);
      await Promise.all(scene.clusters.map((cluster) => report(scene, cluster, 'NonCompliant')));
      const automationDef = { ...AUTOMATION_DEF, policyViolationsLimit: 2 };
      await scene.create(automation('auto', 'p', 'once', { automationDef }));
      await ran(scene, [scene.clusters]);
      const violations = objectAt(varsOf((await jobsOf(scene))[0]), 'policy_violations');
      expect(Object.keys(violations ?? {})).toEqual([scene.a, scene.b]);
    });
  });

  it('lists all violators in a manual run while the cache is stale', async () => {
    const scene = await placed(3);
    const automationDef = { ...AUTOMATION_DEF, policyViolationsLimit: 0 };
    await scene.create(automation('auto', 'p', 'disabled', { automationDef }));
    await owned(scene);
    await world.settle();
    const lift = world.proxy.holdWatches(POLICIES);
    try {
      for (const cluster of scene.clusters) await scene.report('p', cluster, 'NonCompliant');
      await scene.patchStatus(POLICIES, 'p', {
        status: scene.clusters.map((clustername) => ({ clustername, compliant: 'NonCompliant' })),
      });
      await edit(scene, { metadata: RERUN });
      await rerunDone(scene);
    } finally {
      lift();
    }
    await ran(scene, [scene.clusters]);
    const violations = objectAt(varsOf((await jobsOf(scene))[0]), 'policy_violations');
    expect(Object.keys(violations ?? {})).toEqual(scene.clusters);
  });

  it('retries a failing read of the hub name, and does without a forbidden one', async () => {
    const scene = await violated();
    const reads = world.proxy.count({ plural: 'dnses' });
    const liftFailure = world.proxy.fail({ plural: 'dnses' });
    await scene.create(automation('auto', 'p', 'once'));
    await eventually(() => expect(world.proxy.count({ plural: 'dnses' })).toBeGreaterThan(reads + 1));
    expect(await jobsOf(scene)).toEqual([]);
    const liftRefusal = world.proxy.fail({ plural: 'dnses' }, 403);
    liftFailure();
    await disarmed(scene);
    liftRefusal();
    expect(varsOf((await jobsOf(scene))[0])).toMatchObject({ hub_cluster: '', policy_name: 'p' });
  });

  describe.each([
    { history: 'is there', expired: false },
    { history: 'has expired', expired: true },
  ])('after a crash before the follow-up, when the history $history', ({ expired }) => {
    it('finishes each trigger without a second job', async () => {
      const scenes = await Promise.all([violated(), violated(), violated()]);
      const [once, every, manual] = scenes;
      for (const scene of scenes) await scene.create(automation('auto', 'p', 'disabled'));
      await Promise.all(scenes.map(owned));
      const liftWrites = world.proxy.fail({ verb: 'patch', plural: 'policyautomations' });
      await edit(once, { spec: { mode: 'once' } });
      await edit(every, { spec: { mode: 'everyEvent' } });
      await edit(manual, { metadata: RERUN });
      await Promise.all(scenes.map((scene) => ran(scene, [[scene.a]])));
      await report(every, every.b, 'NonCompliant');
      await report(once, once.a, 'Compliant');
      await world.stopOperator();
      liftWrites();

      for (const { namespace } of scenes) {
        await world.client.request({
          method: 'PATCH',
          path: `/apis/${POLICY_AUTOMATIONS.apiVersion}/namespaces/${namespace}/policyautomations/auto?fieldManager=other`,
          contentType: 'application/merge-patch+json',
          body: JSON.stringify({ metadata: { labels: { edited: 'meanwhile' } } }),
        });
      }
      const liftReplay = world.proxy.fail(
        ({ verb, plural, namespace }) =>
          expired && verb === 'watch' && plural === 'policyautomations' && namespace !== '',
        410,
      );
      await world.restart();
      await Promise.all([disarmed(once), remembers(every, every.clusters), rerunDone(manual)]);
      liftReplay();
      await ran(once, [[once.a]]);
      await ran(every, [[every.a], [every.b]]);
      await ran(manual, [[manual.a]]);
    });
  });

  it('tells what the Go propagator left unfinished from what was asked for anew', async () => {
    const scenes = await Promise.all([violated(), violated(), violated(), violated()]);
    const [once, every, manual, again] = scenes;
    await world.stopOperator();
    const leave = async (scene: Scene, mode: string, kind: string): Promise<void> => {
      await scene.create(automation('auto', 'p', mode, {}, kind === 'manual' ? RERUN : {}));
      const owner = versionOf((await scene.get(POLICY_AUTOMATIONS, 'auto')) ?? {});
      await world.client.create(ANSIBLE_JOBS, {
        metadata: {
          namespace: scene.namespace,
          generateName: `auto-${kind}-`,
          labels: { [JOB_NAME_LABEL]: 'auto' },
          annotations: { [JOB_GENERATION_ANNOTATION]: '1', [JOB_VERSION_ANNOTATION]: owner.resourceVersion },
          ownerReferences: [controllerReference(POLICY_AUTOMATIONS, owner)],
        },
        spec: { extra_vars: { target_clusters: [scene.a] } },
      });
    };
    await leave(once, 'once', 'once');
    await leave(every, 'everyEvent', 'everyevent');
    await leave(manual, 'disabled', 'manual');
    await leave(again, 'disabled', 'manual');
    await edit(again, { metadata: { annotations: null } });
    await edit(again, { metadata: RERUN });

    await world.restart();
    await Promise.all([disarmed(once), remembers(every, [every.a]), rerunDone(manual), rerunDone(again)]);
    for (const scene of [once, every, manual]) await ran(scene, [[scene.a]]);
    await ran(again, [[again.a], [again.a]]);
    expect((await jobsOf(again)).map((job) => stringAt(job, 'metadata', 'generateName'))).toEqual([
      'auto-manual-',
      'auto-manual-',
    ]);
  });
});
