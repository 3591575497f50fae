import { describe, expect, it, onTestFinished } from 'vitest';
import { encodeJson } from '../../src/api/json-codec.js';
import { objectAt, stringAt, type JsonObject } from '../../src/api/json.js';
import { CONFIG_MAPS, EVENTS, POLICIES } from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import { systemClock } from '../../src/runtime/clock.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import { builtInProviders } from '../../src/standalone/providers/built-in.js';
import { Syncer } from '../../src/standalone/syncer/syncer.js';
import { definition, policy, secret, templates } from '../support/objects.js';
import { rollout, stageIn, wave } from '../support/rollout.js';
import { eventually, useWorld } from '../support/world.js';
import { command } from '../unit/inspect/preview/command.js';

const world = useWorld();

const entry = (complianceType: string, kind: string, metadata: JsonObject, body: JsonObject): JsonObject => ({
  complianceType,
  objectDefinition: { apiVersion: 'v1', kind, metadata, ...body },
});
const enforcing = (entries: readonly JsonObject[], pruneObjectBehavior = 'DeleteIfCreated'): JsonObject => ({
  remediationAction: 'enforce',
  ...templates(definition({ pruneObjectBehavior, 'object-templates': entries })),
});

/** One cluster with a real syncer. The hub's server is its member too, and the objects go in the cluster's namespace. */
async function stage(spec: JsonObject = {}) {
  const { scene, p, a } = await stageIn(world, 1);
  const log = createLogger({ level: 'silent', encoder: 'json' });
  const syncer = new Syncer({
    runtime: { clock: systemClock, log, metrics: new Metrics() },
    cluster: a,
    hub: world.client,
    member: world.client,
    providers: builtInProviders({ denylist: [] }),
    pruneDelayMs: 0,
  });
  onTestFinished(() => syncer.stop());
  const waves = [wave('canary', [a])];
  const quota = (pods: string) =>
    entry('musthave', 'ResourceQuota', { namespace: a, name: 'q' }, { spec: { hard: { pods } } });
  return {
    ...{ scene, p, a },
    goodQuota: quota('10'),
    /** The server refuses it, which halts the rollout. */
    badQuota: quota('-5'),
    map: (name: string, data: JsonObject, type = 'musthave', metadata: JsonObject = {}) =>
      entry(type, 'ConfigMap', { namespace: a, name, ...metadata }, { data }),
    begin: async (content?: JsonObject) => {
      await scene.create(rollout('p', { waves, failureDelay: '2s', ...spec }));
      await scene.place(policy('p', content, { annotations: { [ANNOTATIONS.requireRollout]: 'true' } }));
    },
    edit: (content: JsonObject) => scene.patch(POLICIES, 'p', { spec: content }),
    complies: () =>
      eventually(async () =>
        expect((await scene.replica('p', a)).status).toMatchObject({ compliant: 'Compliant' }),
      ),
    /** The data and labels of each ConfigMap on the member. */
    holds: (wanted: object) =>
      eventually(async () => {
        const maps = await world.client.list(CONFIG_MAPS, { namespace: a });
        const named = maps.map((map) => [
          stringAt(map, 'metadata', 'name'),
          { ...objectAt(map, 'data'), ...objectAt(map, 'metadata', 'labels') },
        ]);
        expect(Object.fromEntries(named.filter(([name]) => name !== 'kube-root-ca.crt'))).toEqual(wanted);
      }),
    run: async (line: string) =>
      (await command(...line.split(' '), '--kubeconfig', world.hub.kubeconfigPath, '-n', scene.namespace))
        .out,
  };
}

const COMPLETE = { phase: 'Complete', observedPolicies: [{ generation: 1 }] };
const RESTORED = { phase: 'RolledBack', rollback: { pending: 0, compliant: 1 } };

describe('what is named is what stays on the member', () => {
  it('after a halt and a revert', async () => {
    const { scene, p, a, map, goodQuota, badQuota, begin, edit, complies, holds, run } = await stage();
    const good = enforcing([map('app', { mode: 'calm' }), goodQuota]);
    await begin(good);
    await complies();
    await p.shows(COMPLETE);
    await edit(enforcing([map('app', { mode: 'wild', debug: 'chatty' }), badQuota]));
    const { leftovers, message, revision } = await p.shows({ phase: 'Halted' });
    expect(leftovers).toEqual({
      replicas: 1,
      more: 0,
      items: [{ type: 'Field', object: `ConfigMap ${a}/app`, path: 'data.debug' }],
    });
    const phrase = `data.debug of ConfigMap ${a}/app`;
    expect(message).toContain(`A revert or an undo would leave behind: ${phrase}.`);
    expect(await run('rollout status p')).toContain(`mustnothave:\n  ${phrase}`);
    expect(await run(`explain ${scene.namespace}/p --cluster ${a} -o json`)).toContain(
      `would leave behind on the cluster: ${phrase}`,
    );

    await edit(good);
    expect((await p.shows({ phase: 'Complete', revision: revision + 1 })).leftovers).toBeUndefined();
    await holds({ app: { mode: 'calm', debug: 'chatty' } });
    await eventually(async () => {
      const events = encodeJson(await world.client.list(EVENTS, { namespace: scene.namespace }));
      expect(events).toContain(`these stay from revision ${revision}: ${phrase}.`);
    });
  });

  it('after a rollback past two revisions, and a restart', async () => {
    const { scene, p, a, map, goodQuota, badQuota, begin, edit, complies, holds, run } = await stage();
    const only = (data: JsonObject, labels?: JsonObject) => map('only', data, 'mustonlyhave', { labels });
    await begin(enforcing([map('app', { mode: 'calm', old: 'x' }), only({ a: 'x' }), goodQuota]));
    await complies();
    await p.shows(COMPLETE);
    await edit(enforcing([map('app', { mode: 'wild', first: 'x' }), only({ a: 'x', b: 'x' }), badQuota]));
    const { revision } = await p.shows({ phase: 'Halted' });
    await edit(
      enforcing([
        map('app', { old: 'y', second: 'x' }),
        only({ a: 'x' }, { tag: 'x' }),
        map('new', { a: 'x' }),
        badQuota,
      ]),
    );
    await holds({
      app: expect.objectContaining({ second: 'x' }),
      only: { a: 'x', tag: 'x' },
      new: { a: 'x' },
    });
    await p.shows({ phase: 'Halted', revision: revision + 1 });
    await p.annotate({ [ROLLOUT_ANNOTATIONS.undo]: String(revision + 1) });
    await p.shows(RESTORED);
    await world.restart();
    await holds({ app: { mode: 'calm', old: 'x', first: 'x', second: 'x' }, only: { a: 'x', tag: 'x' } });
    expect((await p.shows(RESTORED)).leftovers?.items).toEqual([
      { type: 'Field', object: `ConfigMap ${a}/app`, path: 'data.first' },
      { type: 'Field', object: `ConfigMap ${a}/app`, path: 'data.second' },
      { type: 'Field', object: `ConfigMap ${a}/only`, path: 'metadata.labels.tag' },
    ]);
    expect(await run('rollout status p')).toContain('The rollback leaves these');
    expect(await run(`explain ${scene.namespace}/p --cluster ${a} -o json`)).toContain(
      'The rollback leaves behind on the cluster',
    );
  });

  it.each([
    ['None', 'DeleteIfCreated'],
    ['DeleteIfCreated', 'None'],
  ])('of a new object, going back to pruning %s from %s', async (before, after) => {
    const { p, a, map, goodQuota, badQuota, begin, edit, complies, holds } = await stage({
      onFailure: 'Rollback',
    });
    await begin(enforcing([goodQuota], before));
    await complies();
    await p.shows(COMPLETE);
    await edit(enforcing([map('new', { a: 'x' }), badQuota], after));
    const { leftovers } = await p.shows(RESTORED);
    const stays = before === 'None';
    await holds(stays ? { new: { a: 'x' } } : {});
    expect(leftovers?.items).toEqual(stays ? [{ type: 'Object', object: `ConfigMap ${a}/new` }] : undefined);
  });

  it('where the rollback deletes the replica, and a name comes from a Secret', async () => {
    const { scene, p, a, map, badQuota, begin, holds } = await stage({ onFailure: 'Rollback' });
    await scene.create(secret('db', { user: 'hidden-name' }));
    const name = '{{hub (lookup "v1" "Secret" "" "db").data.user | base64dec hub}}';
    await begin(enforcing([map(name, { a: 'x' }), badQuota], 'None'));
    await p.shows({ phase: 'RolledBack', rollback: { pending: 0 } });
    expect(await scene.get(POLICIES, scene.replicaName('p'), a)).toBeUndefined();
    await holds({ 'hidden-name': { a: 'x' } });
    const status = await p.status();
    expect(status.leftovers?.items).toContainEqual({ type: 'Object', object: `ConfigMap ${a}/[redacted]` });
    expect(encodeJson(status)).not.toContain('hidden-name');
  });
});
