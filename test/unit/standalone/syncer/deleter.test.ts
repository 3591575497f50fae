import { expect, test } from 'vitest';
import { CONFIG_MAPS } from '../../../../src/api/resources.js';
import { ApiError } from '../../../../src/kube/errors.js';
import { Store } from '../../../../src/runtime/cache/store.js';
import { holderOfDependants } from '../../../../src/standalone/syncer/pruning/decide.js';
import { Deleter } from '../../../../src/standalone/syncer/pruning/deleter.js';
import { fakeRuntime } from '../../kube/mock-server.js';

const REPLICA = { namespace: 'east', name: 'ns.p', uid: 'r', generation: 1, templates: [] };
const ON_HUB = { metadata: { name: 'ns.p', resourceVersion: '1', uid: 'r', generation: 1 } };

/** Prunes the ConfigMaps `first` and `second`, of which the member has both unless the situation says otherwise. */
async function prune({
  onHub = async () => [ON_HUB],
  isVerified = true,
  isForgotten = ({ object }) => !object,
  liveUidOf = (name) => name,
  afterDelete = (store) => store,
} = {}) {
  const entries = new Map(
    ['first', 'second'].map((name) => [
      name,
      { replica: 'ns.p', object: { ...CONFIG_MAPS, namespace: 'n', name, uid: name } },
    ]),
  );
  const [store, deleted] = [new Store(), []];
  store.set(REPLICA);
  const deleter = new Deleter(
    {
      options: { runtime: fakeRuntime(), cluster: 'east', hub: { list: onHub } },
      inventory: {
        released: { get: (uid) => entries.get(uid), delete: ({ object }) => entries.delete(object.uid) },
      },
      checkpoint: { verify: async () => isVerified, isForgotten },
      replicas: { store },
    },
    () => undefined,
  );
  const member = {
    resourceOf: async () => CONFIG_MAPS,
    live: { get: async (_, { name }) => ({ metadata: { name, uid: liveUidOf(name) } }) },
    delete: async (_, { name }) => Boolean(deleted.push(name) && afterDelete(store)),
  };
  const error = await deleter
    .delete([...entries.values()], [REPLICA], member, new AbortController().signal)
    .then(
      () => undefined,
      ({ message }) => message,
    );
  return { deleted, left: [...entries.keys()], error, isPostponed: deleter.notBefore > 0 };
}

const NONE = { deleted: [], error: undefined, left: ['first', 'second'] };

test.each([
  [
    'the hub agrees, the newest goes first',
    {},
    { deleted: ['second', 'first'], left: [], isPostponed: false },
  ],
  ['the hub has a replica that was not seen, nothing goes', { onHub: async () => [ON_HUB, ON_HUB] }, NONE],
  [
    'the hub has a later generation, nothing goes',
    { onHub: async () => [{ metadata: { name: 'ns.p', resourceVersion: '1', uid: 'r', generation: 2 } }] },
    NONE,
  ],
  [
    'the hub cannot be read, pruning is postponed',
    { onHub: () => Promise.reject(new ApiError(500, '', 'down')) },
    { ...NONE, error: 'down', isPostponed: true },
  ],
  ['a restore cannot be ruled out, nothing goes', { isVerified: false }, NONE],
  [
    'a restored hub has forgotten one, it stays',
    { isForgotten: ({ object }) => object.name === 'first' },
    { deleted: ['second'], left: ['first'] },
  ],
  ["another's object has the name, it stays", { liveUidOf: () => 'other' }, { deleted: [], left: [] }],
  [
    'a replica changes meanwhile, the rest stay',
    { afterDelete: (store) => (store.set({ ...REPLICA, templates: [] }), true) },
    { deleted: ['second'], left: ['first'] },
  ],
])('where %s', async (_, situation, expected) => {
  expect(await prune(situation)).toMatchObject(expected);
});

test.each([
  ['of its own namespace', { replica: 'ns.renamed', wants: [] }, 'ns.renamed/t'],
  ['that a policy of its namespace depends on', { replica: 'other.base', wants: [] }, 'other.base/t'],
  [
    'that would make what it depends on',
    { replica: 'other.x', wants: [{ name: 'other.base' }] },
    'other.x/t',
  ],
  ['that has nothing to do with it', { replica: 'other.x', wants: [{ name: 'y' }] }, undefined],
])("a dependant's objects, and an undelivered policy %s", (_, demand, key) => {
  const replicas = [{ name: 'ns.p', templates: [{ dependencies: [{ name: 'other.base' }] }] }];
  expect(holderOfDependants('ns.p', [{ ...demand, template: 't', state: 'other' }], replicas)?.key).toBe(key);
});
