import fc from 'fast-check';
import { expect, test } from 'vitest';
import { POLICIES } from '../../../src/api/resources.js';
import { EventRecorder, truncateBytes, type RecordedEvent } from '../../../src/runtime/event-recorder.js';
import { fakeRuntime, mockServer, type Call } from '../kube/mock-server.js';

const regarding = { namespace: 'ns', name: 'p', uid: 'u' };
const event: RecordedEvent = {
  resource: POLICIES,
  regarding,
  controller: 'c',
  type: 'Normal',
  reason: 'R',
  note: 'n',
};

async function setUp(handle?: (call: Call) => void) {
  const [runtime, server] = [fakeRuntime(), await mockServer(handle)];
  return { ...runtime, ...server, recorder: new EventRecorder(runtime, server.client) };
}

test('objects that get no more Events are forgotten, and one that has spent its budget is not', async () => {
  const { clock, recorder } = await setUp((call) => call.reply({}));
  for (let index = 0; index < 100; index++)
    recorder.record({ ...event, regarding: { ...regarding, uid: `once-${index}` } });
  for (let index = 0; index < 25; index++) recorder.record(event);
  expect(recorder.footprint).toBe(202);
  clock.advance(360_000);
  recorder.record({ ...event, type: 'Warning' });
  expect(recorder.footprint).toBe(3);
});

test('repeats patch one Event, which is created anew once it has expired', async () => {
  const { clock, recorder, next } = await setUp();
  recorder.record(event);
  const created = await next();
  const body = JSON.parse(created.body);
  expect(body).toMatchObject({
    action: 'R',
    reason: 'R',
    regarding,
    eventTime: '2030-01-01T00:00:00.000000Z',
  });
  clock.advance(1000);
  recorder.record(event);
  recorder.record(event);
  created.reply({});

  const patched = await next();
  const series = { count: 3, lastObservedTime: '2030-01-01T00:00:01.000000Z' };
  expect([patched.path, JSON.parse(patched.body)]).toEqual([
    `${created.path}/${body.metadata.name}`,
    { series },
  ]);
  patched.fail(404);
  const recreated = await next();
  expect([recreated.method, JSON.parse(recreated.body)]).toEqual(['POST', { ...body, series }]);
});

test('each object and type has a burst of 25, and then one a minute', async () => {
  const { clock, recorder, calls } = await setUp((call) => call.reply({}));
  for (const minute of [0, 1]) {
    for (let index = 0; index < 30; index++) recorder.record({ ...event, note: `${minute}.${index}` });
    clock.advance(60_000 * (1 - minute));
  }
  recorder.record({ ...event, type: 'Warning', note: 'type' });
  recorder.record({ ...event, regarding: { ...regarding, uid: 'other' }, note: 'object' });
  await recorder.stop();
  const notes = calls.map(({ body }) => JSON.parse(body).note);
  expect(notes).toContain('type');
  expect(notes.filter((note) => note !== 'type').slice(24)).toEqual(['0.24', '1.0', 'object']);
});

test('a refusal is a warning once', async () => {
  const { recorder, logs } = await setUp((call) => call.fail(403));
  for (const note of ['a', 'b']) recorder.record({ ...event, note });
  await recorder.stop();
  expect(logs.map(({ level }) => level)).toEqual(['warn', 'debug']);
});

test('a server that does not answer holds up neither memory nor the stop', async () => {
  const { clock, recorder, next, logs } = await setUp();
  for (let uid = 0; uid < 1500; uid++)
    recorder.record({ ...event, regarding: { ...regarding, uid: `${uid}` } });
  await next();
  const stopped = recorder.stop();
  clock.advance(1000);
  await stopped;
  expect(logs).toHaveLength(1001);
});

test('a note is cut at a character boundary', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), fc.integer({ min: 3, max: 30 }), (text, limit) => {
      const cut = truncateBytes(text, limit);
      expect(Buffer.byteLength(cut)).toBeLessThanOrEqual(limit);
      expect(Buffer.from(cut).toString()).toBe(cut);
      expect(cut).toBe(Buffer.byteLength(text) <= limit ? text : `${text.slice(0, cut.length - 3)}...`);
    }),
    { seed: 5 },
  );
});

test('a Warning goes ahead of the Normal Events that are waiting', async () => {
  const { recorder, next } = await setUp();
  for (const note of ['first', 'second']) recorder.record({ ...event, note });
  recorder.record({ ...event, type: 'Warning', note: 'urgent' });
  recorder.isBackpressured = () => true;
  (await next()).reply({});
  expect(JSON.parse((await next()).body).note).toBe('urgent');
});
