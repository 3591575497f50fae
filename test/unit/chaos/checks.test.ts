import { createCipheriv } from 'node:crypto';
import { expect, it } from 'vitest';
import type { JsonObject } from '../../../src/api/json.js';
import { ANNOTATIONS, LABELS } from '../../../src/api/well-known.js';
import { OVERDUE } from '../../chaos/changes.js';
import { CHECKS, problemsIn, type Evidence } from '../../chaos/checks.js';
import { revisionMark } from '../../chaos/holds.js';
import { Ledger } from '../../chaos/ledger.js';
import { Model } from '../../chaos/model.js';
import { templates } from '../../support/objects.js';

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
  ['content', 'an old revision', ({ seen }) => seen.replicas.set('c/p', replica({ revision: 0 }))],
  ['content', 'a lost override', ({ seen }) => seen.replicas.set('c/p', replica({ action: 'inform' }))],
  ['content', 'no error for a missing source', ({ model }) => model.sources.clear()],
  ['root status', 'an empty status', ({ seen }) => seen.roots.set('p', { status: {} })],
  ['set status', 'an old verdict', ({ seen }) => seen.sets.set('s', set('Pending'))],
  ['set status', 'a lost binding', ({ seen }) => seen.sets.set('s', set('Compliant', []))],
  ['no wrong delete', 'a new uid', ({ seen }) => seen.replicas.set('c/p', replica({ uid: 'u2' }))],
  ['no wrong delete', 'a delete without cause', ({ seen }) => seen.deletes.push('c/p')],
  [
    'held content',
    'a revision that slipped',
    ({ ledger }) => ledger.holds.write(revisionMark('p', 1), ledger.owed),
  ],
  ['held content', 'a secret that slipped', ({ ledger }) => ledger.holds.write('hidden', ledger.owed)],
  ['ciphertexts', 'an old value', ({ seen }) => seen.replicas.set('c/p', replica({ text: 'old' }))],
  ['ciphertexts', 'another key', ({ seen }) => seen.keys.set('c', { data: { key: btoa('k'.repeat(32)) } })],
  ['ciphertexts', 'an overdue key', ({ seen }) => seen.keys.set('d', overdue)],
  ['history', 'a lost event', ({ seen }) => seen.history.pop()],
  ['history', 'a loss that no kill excuses', ({ seen, ledger }) => (ledger.blinded = !!seen.history.pop())],
  ['history', 'a doubled event', ({ seen }) => seen.history.push(REPORT)],
  ['history', 'an invented event', ({ seen }) => seen.history.push({ ...REPORT, message: 'r1' })],
  ['history', 'an invented removal', ({ seen }) => seen.history.push({ ...REPORT, compliance: 'Disabled' })],
];

it('passes a sound hub', () => expect(problemsIn(sound())).toEqual([]));

it.each(FLAWS)('"%s" finds %s', (check, _flaw, doctor) => {
  const evidence = sound();
  doctor(evidence);
  expect(problemsIn(evidence)).toContainEqual(expect.stringMatching(`^${check}: `));
});

it('has a flaw for every check', () =>
  expect(new Set(FLAWS.map(([check]) => check))).toEqual(new Set(CHECKS.map(({ name }) => name))));

it('bars nothing that was written before the hold, or released since', () => {
  const evidence = sound();
  const { holds, owed } = evidence.ledger;
  holds.write(revisionMark('p', 1), owed);
  holds.release('p');
  holds.write('hidden', []);
  holds.write('hidden', owed);
  expect(problemsIn(evidence)).toEqual([]);
});

it('owes nothing to a replica that may have lived while it was not wanted', () => {
  const { ledger } = sound();
  ledger.want([]);
  ledger.want(['c/p']);
  ledger.sight([['c/p', 'u2']]);
  expect([...ledger.owed.keys()]).toEqual([]);
  ledger.sight([['c/p', 'u3']]);
  expect([...ledger.owed.keys()]).toEqual(['u3']);
});
