import fc from 'fast-check';
import { expect, test } from 'vitest';
import { wantsByText } from '../../../../src/standalone/providers/configuration-policy/possible-wants.js';
import { RepairLog } from '../../../../src/standalone/providers/configuration-policy/repair-log.js';
import { managersOf } from '../../../../src/standalone/providers/configuration-policy/repair-loop.js';
import { decidePrune, findHolders } from '../../../../src/standalone/syncer/pruning/decide.js';
import { CandidateIndex } from '../../../../src/standalone/syncer/pruning/relation.js';
import { ReleasedObjects } from '../../../../src/standalone/syncer/pruning/released-objects.js';
import { definition } from '../../../support/objects.js';

const heir = { key: 'ns.b/b', isHeir: true };
const holder = { key: 'ns.c/c', isHeir: false };
const times = { now: 100, delayMs: 15, notBefore: 0 };

test.each([
  ['within the delay', { since: 90 }, [], times, 'wait'],
  ['after the delay', { since: 85 }, [], times, 'delete'],
  ['just after a start', { since: 0 }, [], { ...times, notBefore: 101 }, 'wait'],
  ['when its holder has just gone', { since: 0, heldBy: holder.key }, [], times, 'restartDelay'],
  ['while it is held', { since: 0 }, [holder], times, 'hold'],
  ['before its heir has been evaluated', { since: 0 }, [heir], times, 'hold'],
  ['while its last owner may return', { since: 90, offeredTo: [heir.key] }, [heir], times, 'hold'],
  ['once its heir has left it', { since: 0, offeredTo: [heir.key] }, [heir, holder], times, 'handOver'],
])('a released object %s', (_, entry, holders, given, action) => {
  expect(decidePrune(entry, holders, given).action).toBe(action);
});

const object = (apiVersion, kind, namespace, name) => ({ apiVersion, kind, namespace, name, uid: name });
const MAP = { object: object('v1', 'ConfigMap', 'web', 'app') };
const NAMESPACE = { object: object('v1', 'Namespace', '', 'web') };
const CRD = {
  object: object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', '', 'widgets.example.com'),
  definedKind: 'Widget',
};
const TEMPLATE = { object: object('templates.gatekeeper.sh/v1', 'ConstraintTemplate', '', 'needowner') };
const theMap = { group: '', kind: 'ConfigMap', namespace: 'web', name: 'app', isCertain: true };

function holding(candidate, want, { replica = 'team.b', state = 'evaluated', isForDependency = false } = {}) {
  const release = { ...candidate, replica: 'team.a', isForDependency };
  const [found] =
    findHolders(new CandidateIndex([release]), [{ replica, template: 't', state, wants: [want] }]).get(
      release,
    ) ?? [];
  return found ? (found.isHeir ? 'heir' : 'holder') : 'nothing';
}

test.each([
  ['the same object', MAP, theMap, {}, 'heir'],
  ['the same object, from another tenant', MAP, theMap, { replica: 'other.b' }, 'heir'],
  ['another name', MAP, { ...theMap, name: 'x' }, {}, 'nothing'],
  ['another namespace', MAP, { ...theMap, namespace: 'x' }, {}, 'nothing'],
  ['another group', MAP, { ...theMap, group: 'x' }, {}, 'nothing'],
  ['any object of the kind', MAP, { kind: 'ConfigMap' }, { replica: 'other.b' }, 'holder'],
  ['anything', MAP, {}, {}, 'holder'],
  ['anything, from another tenant', MAP, {}, { replica: 'other.b' }, 'nothing'],
  ['the object, while waiting', MAP, theMap, { state: 'waiting' }, 'holder'],
  ['the object, while both wait', MAP, theMap, { state: 'waiting', isForDependency: true }, 'nothing'],
  ["the object, in another policy's held version", MAP, theMap, { state: 'outdated' }, 'holder'],
  [
    "the object, in its own policy's held version",
    MAP,
    theMap,
    { state: 'outdated', replica: 'team.a' },
    'nothing',
  ],
  ['something in the Namespace', NAMESPACE, theMap, { replica: 'other.b' }, 'holder'],
  ['something in another Namespace', NAMESPACE, { ...theMap, namespace: 'x' }, {}, 'nothing'],
  [
    'something in any Namespace, from another tenant',
    NAMESPACE,
    { kind: 'Role' },
    { replica: 'other.b' },
    'nothing',
  ],
  [
    'the Namespace, with a stray namespace',
    NAMESPACE,
    { kind: 'Namespace', namespace: 'x', name: 'web' },
    {},
    'holder',
  ],
  ["an object of the CRD's kind", CRD, { ...theMap, group: 'example.com', kind: 'Widget' }, {}, 'holder'],
  [
    "another group's kind of that name",
    CRD,
    { ...theMap, group: 'example.org', kind: 'Widget' },
    {},
    'nothing',
  ],
  [
    'a constraint of the template',
    TEMPLATE,
    { group: 'constraints.gatekeeper.sh', kind: 'NeedOwner' },
    {},
    'holder',
  ],
])('a template that wants %s', (_, candidate, want, more, expected) => {
  expect(holding(candidate, want, more)).toBe(expected);
});

const entry = (metadata, more = {}) => ({
  complianceType: 'musthave',
  objectDefinition: { apiVersion: 'v1', kind: 'ConfigMap', metadata },
  ...more,
});
const RAW = '- objectDefinition:\n    kind: ConfigMap\n    metadata:\n      namespace: web\n      name: ';

test.each([
  ['a literal name', { 'object-templates': [entry({ namespace: 'web', name: 'app' })] }, 'holder'],
  ['another literal name', { 'object-templates': [entry({ namespace: 'web', name: 'x' })] }, 'nothing'],
  [
    'a templated name',
    { 'object-templates': [entry({ namespace: 'web', name: '{{hub .X hub}}' })] },
    'holder',
  ],
  ['templated metadata', { 'object-templates': [entry('{{ x | toLiteral }}')] }, 'holder'],
  [
    'a name that YAML made a boolean',
    { 'object-templates': [entry({ namespace: 'web', name: false })] },
    'holder',
  ],
  [
    'a namespace that YAML made a number',
    { 'object-templates': [entry({ namespace: 7, name: 'app' })] },
    'holder',
  ],
  ['a search', { 'object-templates': [entry({ namespace: 'web' })] }, 'nothing'],
  ['a selector', { 'object-templates': [entry({ namespace: 'web' }, { objectSelector: {} })] }, 'holder'],
  [
    'mustnothave',
    { 'object-templates': [entry({ namespace: 'web', name: 'app' }, { complianceType: 'MustNotHave' })] },
    'nothing',
  ],
  [
    'a pattern of namespaces',
    { namespaceSelector: { include: ['w*'] }, 'object-templates': [entry({ name: 'app' })] },
    'holder',
  ],
  [
    'other namespaces',
    { namespaceSelector: { include: ['x'] }, 'object-templates': [entry({ name: 'app' })] },
    'nothing',
  ],
  ['a mistyped list', { 'object-template': [entry({ namespace: 'web', name: 'app' })] }, 'holder'],
  ['raw text with the name', { 'object-templates-raw': `${RAW}"app"\r\n` }, 'holder'],
  ['raw text with a templated name', { 'object-templates-raw': `${RAW}a{{ .X }}` }, 'holder'],
  ['raw text with another name', { 'object-templates-raw': `${RAW}other` }, 'nothing'],
])('the text of a template with %s', (_, spec, expected) => {
  const found = wantsByText(definition(spec)).map((want) => holding(MAP, want, { replica: 'other.b' }));
  expect(found.find((one) => one !== 'nothing') ?? 'nothing').toBe(expected);
});

test('an object that its creator and then another owner give up keeps the mark of its creation', () => {
  const released = new ReleasedObjects({ runtime: { clock: { now: () => 0 } } });
  const object = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'web', name: 'app', uid: 'u' };
  released.add({ replica: 'ns.creator', id: 'a' }, [{ ...object, created: true }]);
  released.add({ replica: 'ns.other', id: 'b' }, [{ ...object, created: false }]);
  expect(released.all()).toMatchObject([{ replica: 'ns.other', object: { created: true } }]);
});

test('an object that is undone at once gets at most 20 repairs in an hour, however often it is looked at', () => {
  fc.assert(
    fc.property(fc.integer({ min: 500, max: 30_000 }), (gapMs) => {
      const log = new RepairLog();
      const repairs = [];
      for (let now = 0; now < 3_600_000; now += gapMs) {
        log.expire(now);
        if (log.mustWait('key', 'definition', now)) continue;
        log.noteRepaired('key', 'definition', now);
        repairs.push(now);
      }
      expect(repairs.length).toBeLessThanOrEqual(20);
      expect(repairs.at(-1)).toBeGreaterThan(3_200_000);
    }),
    { seed: 16, numRuns: 30 },
  );
});

test.each([
  ['as when two policies feed each other, is backed off', 2000, 39],
  ['at a steady pace is always followed', 12_000, 300],
])('an input that keeps changing %s', (_, gapMs, expected) => {
  const log = new RepairLog();
  let repairs = 0;
  for (let now = 0; now < 3_600_000; now += gapMs) {
    log.expire(now);
    if (log.mustWait('key', `definition ${now}`, now)) continue;
    log.noteRepaired('key', `definition ${now}`, now);
    log.noteComplies('key', now);
    repairs++;
  }
  expect(repairs).toBe(expected);
});

test('a repair that lasts a minute is never counted against the next', () => {
  const log = new RepairLog();
  for (let now = 0; now < 1_200_000; now += 60_000) {
    log.expire(now);
    expect(log.mustWait('key', 'definition', now)).toBe(false);
    log.noteRepaired('key', 'definition', now);
  }
});

const manager = (name, time, fieldsV1 = {}, more = {}) => ({ manager: name, time, fieldsV1, ...more });
const label = { 'f:metadata': { 'f:labels': { 'f:example.com/team': {} } } };

test.each([
  ['the owner of the field', [manager('old', '1', label), manager('new', '2')], ['old']],
  [
    'the latest other writer of a removed field',
    [manager('a', '1'), manager('b', '2'), manager('policy-propagator', '3')],
    ['b'],
  ],
  [
    'ourselves, where we own the field',
    [manager('a', '2'), manager('policy-propagator', '1', label)],
    ['policy-propagator'],
  ],
  ['no writer of the status', [manager('controller', '1', {}, { subresource: 'status' })], []],
])('a repair loop names %s', (_, managedFields, expected) => {
  expect(managersOf(managedFields, ['metadata.labels.example.com/team'])).toEqual(expected);
});
