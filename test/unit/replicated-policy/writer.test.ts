import { expect, test } from 'vitest';
import { parsePolicy } from '../../../src/api/policy.js';
import { ANNOTATIONS, LABELS } from '../../../src/api/well-known.js';
import { decrypt, encrypt } from '../../../src/encryption/cipher.js';
import { cachePolicy } from '../../../src/hub/cached-policy.js';
import { ApiError } from '../../../src/kube/errors.js';
import { LimitExceededError } from '../../../src/replicated-policy/limits.js';
import { isStoredAs, ReplicaWriter } from '../../../src/replicated-policy/write/writer.js';
import { definition, templates } from '../../support/objects.js';

const [OLD_KEY, NEW_KEY, IV] = [Buffer.alloc(32, 1), Buffer.alloc(32, 2), Buffer.alloc(16, 3)];
const { signal } = new AbortController();

const objectOf = (value: string, metadata = {}) => ({
  metadata: {
    namespace: 'east',
    name: 'ns.p',
    labels: { [LABELS.rootPolicy]: 'ns.p' },
    annotations: { [ANNOTATIONS.encryptionIv]: IV.toString('base64') },
    ...metadata,
  },
  spec: templates(definition({ value })),
});
const valueIn = ({ spec }) => spec['policy-templates'][0].objectDefinition.spec.value;
const draftOf = (value: string, exposedSecrets: string[] = []) => ({
  replica: parsePolicy(objectOf(value)),
  exposedSecrets,
});

/** A writer whose cluster has `NEW_KEY` and had `OLD_KEY`, before a server that stores each write or gives `refusal`. */
function setUp(refusal?: ApiError) {
  const seen = { writes: [], notes: [], refreshed: 0 };
  const write = (verb: string) => async (_, object) => {
    seen.writes.push({ verb, ...object });
    if (refusal) throw refusal;
    return object;
  };
  const hub = {
    client: { create: write('create'), update: write('update') },
    cache: { policies: { record: () => undefined, refresh: async () => seen.refreshed++ } },
    events: { record: ({ note }) => seen.notes.push(note) },
    metrics: { countFailure: () => undefined },
  };
  const keys = { keysOf: () => [NEW_KEY, OLD_KEY], obtain: async () => NEW_KEY.toString('base64') };
  const writer = new ReplicaWriter(hub, { keys, marksSecrets: false }, keys);
  const root = { namespace: 'ns', name: 'p', uid: 'root' };
  return {
    seen,
    writer,
    root,
    deliver: (draft, more = {}) => writer.deliver({ root, draft, ...more }, signal),
  };
}

test('a new replica is created, and is then stored as its draft and no other', async () => {
  const { seen, deliver } = setUp();
  const stored = await deliver(draftOf('one'));
  expect(seen).toMatchObject({
    writes: [{ verb: 'create' }],
    notes: ['Policy ns/p was propagated to cluster east'],
  });
  expect(isStoredAs(draftOf('one'), undefined, stored)).toBe(true);
  expect(isStoredAs(draftOf('two'), undefined, stored)).toBe(false);
  expect(isStoredAs(draftOf('one'), { sources: ['Policy'], state: 'required' }, stored)).toBe(false);
});

test("an update names the version that was decided on, keeps others' finalizers, and carries its receipt", async () => {
  const { seen, deliver } = setUp();
  const theirs = { uid: 'u', resourceVersion: '7', finalizers: ['example.com/keep'] };
  const receipt = { rollout: 'r', revision: 2, at: '', after: {} };
  await deliver(draftOf('two'), { existing: cachePolicy(objectOf('one', theirs)), receipt });
  expect(seen.writes).toMatchObject([{ verb: 'update', metadata: theirs }]);
  expect(JSON.parse(seen.writes[0].metadata.annotations[ANNOTATIONS.receipt])).toEqual(receipt);
});

test('a conflict refreshes the cache, and is no failure to report', async () => {
  const { seen, deliver } = setUp(new ApiError(409, 'Conflict', 'stale'));
  await expect(deliver(draftOf('one'))).rejects.toMatchObject({ status: 409 });
  expect(seen).toMatchObject({ refreshed: 1, notes: [] });
});

test('a refusal that quotes a secret is redacted in the error and in the Event', async () => {
  const { seen, deliver } = setUp(new ApiError(403, 'Forbidden', 'denied: correct-horse'));
  await expect(deliver(draftOf('correct-horse', ['correct-horse']))).rejects.toThrow(
    /^denied: \[redacted\]$/,
  );
  expect(seen.notes).toEqual(['Policy ns/p could not be written for cluster east: denied: [redacted]']);
});

test('a replica that the hub finds too large is sent and reported only once', async () => {
  const { seen, deliver } = setUp(new ApiError(413, 'RequestEntityTooLarge', 'too large'));
  await expect(deliver(draftOf('one'))).rejects.toThrow(LimitExceededError);
  await expect(deliver(draftOf('one'))).rejects.toThrow(LimitExceededError);
  expect([seen.writes.length, seen.notes.length]).toEqual([1, 1]);
});

test("a render under an earlier key is drafted under the cluster's present one", async () => {
  const { writer, root } = setUp();
  const render = { ...draftOf(encrypt(Buffer.from('text'), OLD_KEY, IV)), key: OLD_KEY.toString('base64') };
  const { replica } = await writer.draft({ cluster: 'east', content: { root } }, render, undefined, signal);
  expect(decrypt(valueIn(replica), NEW_KEY, IV).toString()).toBe('text');
});

test.each([
  ['an earlier key is written again with the same content', OLD_KEY, ['text']],
  ['the present key is left alone', NEW_KEY, []],
])('a held replica under %s', async (_, key, written) => {
  const { seen, writer, root } = setUp();
  const object = objectOf(encrypt(Buffer.from('text'), key, IV));
  const live = { replica: parsePolicy(object), cached: cachePolicy(object) };
  await writer.keep({ root, content: live.replica, live }, signal);
  expect(seen.writes.map((write) => decrypt(valueIn(write), NEW_KEY, IV).toString())).toEqual(written);
});
