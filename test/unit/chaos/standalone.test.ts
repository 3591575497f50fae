import { describe, expect, test } from 'vitest';
import { Catalog } from '../../chaos/standalone/catalog.js';
import { falseCompliants, idleWrites, missingPrunes, unfinishedWork } from '../../chaos/standalone/checks.js';
import { Ledger } from '../../chaos/standalone/ledger.js';
import { Model, type Policy, type Template } from '../../chaos/standalone/model.js';
import type { SeenObject, SeenReplica } from '../../chaos/standalone/observe.js';
import type { ApiRequest } from '../../support/proxy.js';

const SAFE_GAP_MS = 1000;

/** One member, on which each policy has one template of the same name. */
function fleet() {
  const model = new Model(new Catalog('seed', { withCrd: false }));
  const ledger = new Ledger(model, SAFE_GAP_MS);
  const [objects, replicas] = [new Map<string, SeenObject>(), new Map<string, SeenReplica>()];
  const evidence = {
    model,
    ledger,
    objects: { east: objects, west: new Map() },
    replicas: { east: replicas, west: new Map() },
  };
  let now = 0;
  const look = () => ledger.look(evidence.objects, now);
  return {
    evidence,
    ledger,
    model,
    apply(
      name: string,
      item: string,
      prune: Template['prune'],
      action: Policy['action'] = 'enforce',
      lookup?: Template['lookup'],
    ) {
      const templates = [{ name, prune, lookup, entries: [{ item, key: 'k', value: 'v' }] }];
      model.policies.set(name, { name, action, placement: 'east', templates });
      ledger.noteChange(now, now);
    },
    delete(name: string) {
      model.policies.delete(name);
      ledger.noteChange(now, now);
    },
    put(id: string, uid = `${id}-1`, data = { k: 'v' }) {
      objects.set(id, { uid, terminating: false, data });
      look();
    },
    remove(id: string) {
      objects.delete(id);
      look();
    },
    report: (name: string, compliant: string) =>
      replicas.set(name, { compliant, verdicts: new Map([[name, { compliant }]]) }),
    wait: (ms: number) => (now += ms),
    settle: () => ledger.noteSettled({ isFirst: true }, now),
  };
}

function owning(prune: Template['prune'], item = 'a', { handMade = false } = {}) {
  const world = fleet();
  if (handMade) world.ledger.noteHandMade('east', item, `${item}-1`);
  world.apply('p', item, prune);
  world.put(item);
  world.settle();
  return world;
}

describe('a wanted object keeps its uid', () => {
  test.each([
    [SAFE_GAP_MS - 1, [expect.stringContaining('while it was wanted')]],
    [SAFE_GAP_MS, []],
  ])('when it is wanted again after %i ms', (gapMs, problems) => {
    const world = owning('DeleteAll');
    world.delete('p');
    world.wait(gapMs);
    world.apply('q', 'a', 'DeleteAll');
    world.put('a', 'a-2');
    expect(world.ledger.wrongDeletions).toEqual(problems);
  });

  test('unless it is deleted by hand', () => {
    const world = owning('DeleteAll');
    world.ledger.noteHandDeleted('east', 'a');
    world.put('a', 'a-2');
    expect(world.ledger.wrongDeletions).toEqual([]);
  });

  test('and so does the namespace that it is in', () => {
    const world = owning('DeleteAll', 'team');
    world.apply('q', 'x', 'None');
    world.delete('p');
    world.wait(10 * SAFE_GAP_MS);
    world.remove('team');
    expect(world.ledger.wrongDeletions).toEqual([expect.stringContaining('team on east lost its uid')]);
  });
});

describe('an unwanted object', () => {
  const verdictOn = (world: ReturnType<typeof fleet>) => {
    world.wait(10 * SAFE_GAP_MS);
    const mustGo = missingPrunes(world.evidence).length > 0;
    world.remove('a');
    return { mustGo, mustStay: world.ledger.wrongDeletions.length > 0 };
  };

  test.each([
    ['DeleteAll', true, true],
    ['DeleteIfCreated', false, true],
    ['DeleteIfCreated', true, false],
    ['None', false, false],
  ] as const)('of %s, made by hand: %s, must go: %s', (prune, handMade, mustGo) => {
    const world = owning(prune, 'a', { handMade });
    world.delete('p');
    expect(verdictOn(world)).toEqual({ mustGo, mustStay: !mustGo });
  });

  test.each([
    ['hub-required', false, false],
    ['hub-required', true, true],
    ['hub', false, true],
  ] as const)('whose %s lookup was away, settled since: %s, must go: %s', (lookup, hasSettled, mustGo) => {
    const world = owning('DeleteAll');
    world.apply('p', 'a', 'DeleteAll', 'enforce', lookup);
    world.ledger.noteHubLookupAbsence();
    if (hasSettled) world.settle();
    world.delete('p');
    expect(verdictOn(world)).toEqual({ mustGo, mustStay: false });
  });

  test.each([true, false])(
    'that passed to an informing template stays if that has settled: %s',
    (hasSettled) => {
      const world = owning('DeleteAll');
      world.apply('q', 'a', 'DeleteAll', 'inform');
      world.delete('p');
      if (hasSettled) world.settle();
      world.delete('q');
      expect(verdictOn(world)).toEqual({ mustGo: false, mustStay: hasSettled });
    },
  );

  test('that a restored hub has forgotten stays', () => {
    const world = owning('DeleteAll');
    world.model.policies.clear();
    world.ledger.noteRestore((_, id) => id === 'a', 0);
    expect(verdictOn(world)).toEqual({ mustGo: false, mustStay: true });
  });
});

test('a Compliant is false after drift, and no other verdict is enough once the faults are lifted', () => {
  const world = owning('None');
  world.report('p', 'Compliant');
  expect([falseCompliants(world.evidence), unfinishedWork(world.evidence)]).toEqual([[], []]);
  world.put('a', 'a-1', { k: 'drifted' });
  expect(falseCompliants(world.evidence)).toHaveLength(1);
  world.report('p', 'Pending');
  expect(falseCompliants(world.evidence)).toEqual([]);
  expect(unfinishedWork(world.evidence)).toEqual([
    expect.stringContaining('is Pending'),
    expect.stringContaining('has not enforced a'),
  ]);
});

test.each([
  ['east', { verb: 'update', plural: 'configmaps' }, 1],
  ['east', { verb: 'update', plural: 'configmaps', url: '/?dryRun=All' }, 0],
  ['east', { verb: 'create', plural: 'selfsubjectaccessreviews' }, 0],
  ['east', { verb: 'create', plural: 'configmaps', namespace: 'seed', name: 'a' }, 1],
  ['east', { verb: 'create', plural: 'configmaps', namespace: 'seed-team', name: 'x' }, 0],
  ['hub', { verb: 'patch', plural: 'synctargets', subresource: 'status' }, 0],
  ['hub', { verb: 'patch', plural: 'policies', subresource: 'status' }, 1],
  ['hub', { verb: 'patch', plural: 'leases' }, 1],
] as const)('on an idle %s, %o counts as %i writes', (server, parts, count) => {
  const request: ApiRequest = { namespace: '', name: '', subresource: '', url: '/', ...parts };
  expect(idleWrites(fleet().evidence, server, [request])).toHaveLength(count);
});
