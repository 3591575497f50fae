import { createCipheriv } from 'node:crypto';
import { expect, it } from 'vitest';
import type { JsonObject } from '../../../src/api/json.js';
import { ANNOTATIONS, LABELS } from '../../../src/api/well-known.js';
import { CHECKS, problemsIn, type Evidence } from '../../chaos/checks.js';
import { OVERDUE } from '../../chaos/key-changes.js';
import { Ledger } from '../../chaos/ledger.js';
import { Model } from '../../chaos/model.js';
import { VERSION_CHECKS } from '../../chaos/version-checks.js';
import { templates } from '../../support/objects.js';
import { MockSeed } from './mock-seed.js';

const [KEY, IV] = [Buffer.alloc(32, 1), Buffer.alloc(16, 2)];
const THROUGH_SET = { placementBinding: 'bs', placement: 'x' };
const REPORT = { replica: 'c/p', compliance: 'Compliant', message: 'r0' };

function replica({ uid = 'u1', action = 'enforce', revision = 1, text = 'hidden' } = {}): JsonObject {
  const cipher = createCipheriv('aes-256-cbc', KEY, IV);
  const value = `$ocm_encrypted:${Buffer.concat([cipher.update(btoa(text)), cipher.final()]).toString('base64')}`;
  const annotations = { [ANNOTATIONS.encryptionIv]: IV.toString('base64') };
  const labels = { [LABELS.rootPolicy]: 'ns.p', [LABELS.clusterName]: 'c', [LABELS.clusterNamespace]: 'c' };
  return {
    metadata: { uid, labels, annotations },
    spec: {
      remediationAction: action,
      ...templates({ metadata: { annotations }, spec: { revision, value } }),
    },
    status: { compliant: 'Compliant' },
  };
}

const set = (compliant: string, placement = [THROUGH_SET]): JsonObject => ({
  status: { compliant, placement },
});

function sound(): Evidence {
  const model = new Model('ns', ['c', 'd']);
  model.policies.set('p', { reads: 'secret', dialect: 'go', revision: 1, action: 'inform', disabled: false });
  model.bindings.set('b', { placement: 'x', subjects: ['p'], enforces: true, restricted: false });
  model.sets.set('s', { members: ['p'], exclusions: {} });
  model.bindings.set('bs', { placement: 'x', subjects: ['s'], enforces: false, restricted: false });
  model.placements.add('x');
  model.pages.set('x-0', ['c']);
  model.sources.set('secret', 'hidden');
  const ledger = new Ledger();
  ledger.want(model.wanted());
  ledger.sight([['c/p', 'u1']]);
  ledger.reports.push({ ...REPORT, uid: 'u1' });
  const status = {
    placement: [
      { placementBinding: 'b', placement: 'x' },
      { ...THROUGH_SET, policySet: 's' },
    ],
    status: [{ clustername: 'c', clusternamespace: 'c', compliant: 'Compliant' }],
    compliant: 'Compliant',
  };
  const seen = {
    roots: new Map([['p', { status }]]),
    sets: new Map([['s', set('Compliant')]]),
    replicas: new Map([['c/p', replica()]]),
    keys: new Map([['c', { data: { key: KEY.toString('base64') } }]]),
    history: [REPORT],
    deletes: [],
  };
  return { model, ledger, seen };
}

const overdue = { metadata: { annotations: { [ANNOTATIONS.lastRotated]: OVERDUE } } };
const FLAWS: [check: string, flaw: string, doctor: (evidence: Evidence) => unknown][] = [
  ['replica set', 'a missing replica', ({ seen }) => seen.replicas.clear()],
  ['replica set', 'a spare replica', ({ seen }) => seen.replicas.set('d/p', replica())],
  [
    'replica set',
    'an exempt replica',
    ({ model }) => model.overrides.set('o0', { policy: 'p', clusters: ['c'] }),
  ],
  ['content', 'an old revision', ({ seen }) => seen.replicas.set('c/p', replica({ revision: 0 }))],
  ['content', 'a lost override', ({ seen }) => seen.replicas.set('c/p', replica({ action: 'inform' }))],
  ['content', 'no error for a missing source', ({ model }) => model.sources.clear()],
  [
    'content',
    'a lost patch',
    ({ model }) => model.overrides.set('o0', { policy: 'p', clusters: ['c'], patch: 'x' }),
  ],
  [
    'content',
    'a missing random value',
    ({ model }) => model.policies.set('p', { ...model.policies.get('p')!, random: 'clear' }),
  ],
  ['root status', 'an empty status', ({ seen }) => seen.roots.set('p', { status: {} })],
  ['set status', 'an old verdict', ({ seen }) => seen.sets.set('s', set('Pending'))],
  ['set status', 'a lost binding', ({ seen }) => seen.sets.set('s', set('Compliant', []))],
  ['no wrong delete', 'a new uid', ({ seen }) => seen.replicas.set('c/p', replica({ uid: 'u2' }))],
  ['no wrong delete', 'a delete without cause', ({ seen }) => seen.deletes.push('c/p')],
  ['ciphertexts', 'an old value', ({ seen }) => seen.replicas.set('c/p', replica({ text: 'old' }))],
  ['ciphertexts', 'another key', ({ seen }) => seen.keys.set('c', { data: { key: btoa('k'.repeat(32)) } })],
  [
    'ciphertexts',
    'a missing random value',
    ({ model }) => model.policies.set('p', { ...model.policies.get('p')!, random: 'protected' }),
  ],
  ['ciphertexts', 'an overdue key', ({ seen }) => seen.keys.set('d', overdue)],
  ['history', 'a lost event', ({ seen }) => seen.history.pop()],
  ['history', 'a loss that no kill excuses', ({ seen, ledger }) => (ledger.blinded = !!seen.history.pop())],
  ['history', 'a doubled event', ({ seen }) => seen.history.push(REPORT)],
  ['history', 'an invented event', ({ seen }) => seen.history.push({ ...REPORT, message: 'r1' })],
  [
    'history',
    'an event doubled as withheld',
    ({ seen }) => seen.history.push({ ...REPORT, message: '[withheld]' }),
  ],
  ['history', 'an invented removal', ({ seen }) => seen.history.push({ ...REPORT, compliance: 'Disabled' })],
];

it('passes a sound hub', () => expect(problemsIn(sound())).toEqual([]));

it.each(FLAWS)('"%s" finds %s', (check, _flaw, doctor) => {
  const evidence = sound();
  doctor(evidence);
  expect(problemsIn(evidence)).toContainEqual(expect.stringMatching(`^${check}: `));
});

const [GRANTED, CAUSED] = ['only what was granted', 'only for a changed input'];

/** In each, `c` and `d` begin with the policy's first revision. The reason is a part of the problem's text. */
const VERSION_FLAWS: [check: string, flaw: string, reason: string, play: (seed: MockSeed) => unknown][] = [
  [
    GRANTED,
    'an edit without approval',
    'no approval',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .edit()
        .write('c'),
  ],
  [
    GRANTED,
    'a patch without approval',
    'no approval',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .override('c', 'x')
        .write('c'),
  ],
  [
    GRANTED,
    'an edit past the rollout of its set',
    'no approval',
    (seed) =>
      seed
        .rollout({ gated: ['c'] }, 's0')
        .edit()
        .write('c'),
  ],
  [
    GRANTED,
    'an approval of an earlier edit',
    'no approval',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .edit()
        .status(2)
        .approve(2)
        .edit()
        .write('c'),
  ],
  [
    GRANTED,
    'a late approval of an earlier edit',
    'no approval',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .edit()
        .status(2)
        .edit()
        .approve(2)
        .write('c'),
  ],
  [
    GRANTED,
    'an approval of a rollout that was recreated',
    'no approval',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .edit()
        .status(2)
        .approve(2)
        .write('c')
        .recreate()
        .edit()
        .write('c'),
  ],
  [
    GRANTED,
    'an edit that a cluster got by returning',
    'no approval',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .select('d')
        .remove('c')
        .edit()
        .write('d')
        .select('c', 'd')
        .write('c'),
  ],
  [
    GRANTED,
    'a patch that a cluster got by returning',
    'no approval',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .status(1)
        .select('d')
        .remove('c')
        .override('c', 'x')
        .select('c', 'd')
        .write('c'),
  ],
  [
    GRANTED,
    'a wave that began before a verdict',
    'no verdict',
    (seed) =>
      seed
        .rollout({ canaries: ['c'] })
        .edit()
        .write('c', { receipt: 2 })
        .write('d', { receipt: 2 }),
  ],
  [
    GRANTED,
    'a wave before its turn',
    'earlier wave',
    (seed) =>
      seed
        .rollout({ canaries: ['c'] })
        .edit()
        .write('d'),
  ],
  [
    GRANTED,
    'a manual wave that passed once it was emptied',
    'had waited',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .edit()
        .status(2, 1)
        .select('d')
        .remove('c')
        .write('d', { receipt: 2 }),
  ],
  [
    GRANTED,
    'a repair during a pause',
    'paused',
    (seed) => seed.rollout({ paused: true }).deleteByHand('c').write('c'),
  ],
  [GRANTED, 'an edit on an exempt cluster', 'exempt', (seed) => seed.override('c').edit().write('c')],
  [
    GRANTED,
    'a removal past the limit',
    'maxRemovals 1',
    (seed) => seed.rollout({ maxRemovals: 1 }).select().remove('c').remove('d'),
  ],
  [
    GRANTED,
    'a removal that the approval did not list',
    'maxRemovals 0',
    (seed) => seed.rollout({ maxRemovals: 0 }).select().approveRemovals('c').remove('d'),
  ],
  [
    GRANTED,
    'a removal approved before the rollout was recreated',
    'maxRemovals 0',
    (seed) => seed.rollout({ maxRemovals: 0 }).approveRemovals('c').recreate().select().remove('c'),
  ],
  [GRANTED, 'an edit without the required rollout', 'required', (seed) => seed.requires().edit().write('c')],
  [
    GRANTED,
    'a removal without the required rollout',
    'required',
    (seed) =>
      seed
        .change((model) => (model.namespaceRequires = true))
        .select()
        .remove('c'),
  ],
  [
    GRANTED,
    'a policy that was deleted with its rollout',
    'required',
    (seed) =>
      seed
        .requires()
        .rollout({})
        .edit()
        .write('c')
        .change(({ rollouts }) => rollouts.clear())
        .change(({ policies }) => policies.clear())
        .remove('c'),
  ],
  [
    CAUSED,
    'a new random value under a new rollout',
    'drawn again',
    (seed) => seed.rollout({}).write('c', { random: 'other' }),
  ],
  [
    CAUSED,
    'a new random value under a new key',
    'drawn again',
    (seed) => seed.rotate().write('c', { random: 'other' }),
  ],
  [
    CAUSED,
    'a new random value after a restart',
    'drawn again',
    (seed) => seed.restart().write('c', { random: 'other' }),
  ],
  [
    CAUSED,
    'a new random value in a repair',
    'drawn again',
    (seed) => seed.deleteByHand('c').write('c', { random: 'other' }),
  ],
  [
    CAUSED,
    'two random values for one edit',
    'drawn again',
    (seed) => seed.edit().write('c').write('c', { random: 'other' }),
  ],
  [
    CAUSED,
    'a return to an earlier edit',
    'the revision is 1',
    (seed) => seed.edit().write('c').write('c', { revision: 1 }),
  ],
  [CAUSED, 'an action that no binding gave', 'no binding', (seed) => seed.write('c', { action: 'enforce' })],
  [
    CAUSED,
    'an annotation from nowhere',
    'its metadata',
    (seed) => seed.write('c', { annotations: { added: 'x' } }),
  ],
  [
    CAUSED,
    'two removals for one withdrawal',
    'nothing had withdrawn',
    (seed) => seed.select().remove('c').select('c').write('c').remove('c'),
  ],
  [
    CAUSED,
    'a replica that came back by itself',
    'nothing had placed',
    (seed) => seed.select().remove('c').write('c'),
  ],
];

it.each(VERSION_FLAWS)('"%s" finds %s', (check, _flaw, reason, play) => {
  const seed = new MockSeed();
  play(seed);
  expect(seed.problems()).toEqual([expect.stringMatching(`^${check}: .*${reason}`)]);
});

it.each<[what: string, play: (seed: MockSeed) => unknown]>([
  [
    'an approved edit',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .edit()
        .status(2)
        .approve(2)
        .write('c')
        .write('d'),
  ],
  [
    'an edit that came before its rollout',
    (seed) =>
      seed
        .edit()
        .rollout({ gated: ['c'] })
        .write('c'),
  ],
  ['an edit that came before an exemption', (seed) => seed.edit().override('c').write('c')],
  [
    'an edit that waited while its rollout was recreated',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .edit()
        .recreate()
        .write('c'),
  ],
  [
    'an edit on a failed cluster',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .write('c', { compliant: 'NonCompliant' })
        .edit()
        .write('c'),
  ],
  [
    'a wave after a verdict',
    (seed) =>
      seed
        .rollout({ canaries: ['c'] })
        .edit()
        .write('c', { receipt: 2, compliant: 'Compliant' })
        .write('d', { receipt: 2 }),
  ],
  [
    'a repair without approval',
    (seed) =>
      seed
        .rollout({ gated: ['c'] })
        .deleteByHand('c')
        .write('c'),
  ],
  [
    'a cluster that joins a wave which owes nothing',
    (seed) =>
      seed
        .select('d')
        .remove('c')
        .rollout({ gated: ['c', 'd'] })
        .select('c', 'd')
        .write('c'),
  ],
  ['a removal within the limit', (seed) => seed.rollout({ maxRemovals: 1 }).select().remove('c')],
  [
    'an approved removal',
    (seed) => seed.rollout({ maxRemovals: 0 }).select().approveRemovals('c').remove('c'),
  ],
  [
    'a removal that a restart has forgotten',
    (seed) => seed.rollout({ maxRemovals: 1 }).select('d').remove('c').restart().select().remove('d'),
  ],
  [
    'a new key, and bookkeeping',
    (seed) => seed.rollout({ paused: true }).rotate().write('c', { receipt: 1 }),
  ],
  [
    'a new random value after an absence',
    (seed) => seed.select('d').select('c', 'd').write('c', { random: 'other' }),
  ],
  [
    'a new random value for a replica that a restart lost',
    (seed) => seed.restart().deleteByHand('c').write('c', { random: 'other' }),
  ],
])('the checks of versions allow %s', (_what, play) => {
  const seed = new MockSeed();
  play(seed);
  expect(seed.problems()).toEqual([]);
});

it('has a flaw for every check', () =>
  expect(new Set([...FLAWS, ...VERSION_FLAWS].map(([check]) => check))).toEqual(
    new Set([...CHECKS, ...VERSION_CHECKS].map(({ name }) => name)),
  ));

it('owes nothing to a replica that may have lived while it was not wanted', () => {
  const { ledger } = sound();
  ledger.want([]);
  ledger.want(['c/p']);
  ledger.sight([['c/p', 'u2']]);
  expect([...ledger.owed.keys()]).toEqual([]);
  ledger.sight([['c/p', 'u3']]);
  expect([...ledger.owed.keys()]).toEqual(['u3']);
});
