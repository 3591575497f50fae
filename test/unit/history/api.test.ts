import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { get, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { UserError } from '../../../src/api/errors.js';
import { MAX_REPORTS, REPORT_WAIT_MS, ReportSlots } from '../../../src/history/api/report-slots.js';
import { sendReport, STALL_MS } from '../../../src/history/api/send-report.js';
import { startHistoryApi, type HistoryApiOptions } from '../../../src/history/api/server.js';
import { DatabaseUnavailableError, type HistoryBackend } from '../../../src/history/backend.js';
import { KubeClient } from '../../../src/kube/client.js';
import { connectionFromToken } from '../../../src/kube/connection.js';
import { startServer } from '../../../src/runtime/http/server.js';
import { DEFAULT_TLS_POLICY } from '../../../src/runtime/http/tls-policy.js';
import { createLogger } from '../../../src/runtime/logger.js';
import { Metrics } from '../../../src/runtime/metrics/metrics.js';
import { eventually } from '../../support/eventually.js';
import { FakeClock } from '../../support/fake-clock.js';

const LOOPBACK = { host: '127.0.0.1', port: 0 };
const EVENTS = '/api/v1/compliance-events';
const EVENT = JSON.stringify({
  cluster: { name: 'east', cluster_id: '1' },
  policy: { id: 1 },
  event: { compliance: 'Compliant', message: 'fine', timestamp: '2024-05-01T10:00:00Z' },
});
const down = () => Promise.reject(new DatabaseUnavailableError('down'));

/** The API before a hub that allows everything, or else answers with `hubStatus`. */
async function stage(
  backend: Partial<HistoryBackend> = {},
  { hubStatus = 201, ...options }: Partial<HistoryApiOptions> & { hubStatus?: number } = {},
) {
  const asked: IncomingHttpHeaders[] = [];
  const logs: string[] = [];
  const status = { allowed: true, resourceRules: [{ verbs: ['*'], apiGroups: ['*'], resources: ['*'] }] };
  const onRequest = (request, response) => {
    asked.push(request.headers);
    response.writeHead(hubStatus).end(JSON.stringify({ status }));
  };
  const hub = await startServer({ purpose: 'a hub', address: LOOPBACK, onRequest });
  onTestFinished(hub.close);
  const log = createLogger({
    level: 'debug',
    encoder: 'json',
    destination: { write: (line) => void logs.push(line) },
  });
  const api = await startHistoryApi({
    address: LOOPBACK,
    tlsPolicy: DEFAULT_TLS_POLICY,
    backend: { available: true, read: down, record: down, ...backend },
    client: new KubeClient(
      connectionFromToken({ server: `http://127.0.0.1:${hub.port}`, token: 'operator' }),
    ),
    runtime: { clock: new FakeClock(), log, metrics: new Metrics() },
    ...options,
  });
  onTestFinished(api.close);
  const call = async (path: string, body?: string, token = 'caller-token') => {
    const response = await fetch(`http://127.0.0.1:${api.port}${path}`, {
      method: body === undefined ? 'GET' : 'POST',
      headers: { authorization: `Bearer ${token}` },
      body,
    });
    return [response.status, await response.json()];
  };
  return { port: api.port, call, asked, logs };
}

describe('the server', () => {
  it.each([false, true])('says that the database is unavailable (configured: %s)', async (available) => {
    const { call } = await stage({ available });
    const expected = [500, { message: 'The database is unavailable' }];
    for (const path of [EVENTS, `${EVENTS}/1`, '/api/v1/reports/compliance-events'])
      expect(await call(path)).toEqual(expected);
    expect(await call(EVENTS, EVENT)).toEqual(expected);
    // The fault in checking the id hides the missing fields.
    expect(await call(EVENTS, '{"policy":{"id":1}}')).toEqual(expected);
  });

  it.each([400, 429, 503])('answers 500 when the hub answers %d, and logs no token', async (hubStatus) => {
    const { call, logs } = await stage({}, { hubStatus });
    expect(await call(EVENTS, EVENT)).toEqual([500, { message: 'Internal Error' }]);
    expect(await call(EVENTS)).toEqual([500, { message: 'Internal Error' }]);
    expect(logs).toHaveLength(2);
    expect(logs.join()).not.toContain('caller-token');
  });

  it("asks the hub each time, with each caller's own token", async () => {
    const { call, asked } = await stage();
    for (const token of ['a', 'b', 'a']) await call(EVENTS, undefined, token);
    expect(asked.map((headers) => headers.authorization)).toEqual(['Bearer a', 'Bearer b', 'Bearer a']);
  });

  it('answers 400 to an event that cannot be stored', async () => {
    const { call } = await stage({
      record: () => Promise.resolve({ kind: 'unstorable', reason: 'too wide' }),
    });
    expect(await call(EVENTS, EVENT)).toEqual([
      400,
      { message: 'invalid input: the event cannot be stored: too wide' },
    ]);
  });

  it('answers 400 to a body that is cut short', async () => {
    const { port } = await stage();
    const socket = connect(port, '127.0.0.1');
    socket.end(
      `POST ${EVENTS} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer a\r\nContent-Length: 50\r\n\r\n{`,
    );
    expect(await text(socket)).toMatch(/^HTTP\/1.1 400 .*\{"message":"Could not read request body"\}$/s);
  });

  it('refuses a busy port and an unusable key pair', async () => {
    const { port } = await stage();
    const busy = stage({}, { address: { ...LOOPBACK, port } });
    await expect(busy).rejects.toThrow(UserError);
    await expect(busy).rejects.toThrow('EADDRINUSE');
    const folder = mkdtempSync(join(tmpdir(), 'history-api-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, 'empty'), '');
    for (const file of [join(folder, 'empty'), join(folder, 'missing')])
      await expect(stage({}, { tls: { certFile: file, keyFile: file } })).rejects.toThrow(UserError);
  });
});

describe('reports', () => {
  it('wait their turn, and give up after a while', async () => {
    const clock = new FakeClock();
    const slots = new ReportSlots(clock);
    const finishers: (() => void)[] = [];
    const run = () => slots.run(() => new Promise((resolve) => finishers.push(resolve)));
    const running = Array.from({ length: MAX_REPORTS + 1 }, run);
    const last = expect(run()).rejects.toMatchObject({ status: 429 });
    expect(finishers).toHaveLength(MAX_REPORTS);
    finishers[0]?.();
    await eventually(() => expect(finishers).toHaveLength(MAX_REPORTS + 1));
    clock.advance(REPORT_WAIT_MS);
    await last;
    for (const finish of finishers) finish();
    await Promise.all(running);
    void Array.from({ length: MAX_REPORTS }, run);
    expect(finishers).toHaveLength(2 * MAX_REPORTS + 1);
  });

  it.each(['stalls', 'leaves'])('stop reading the database when the reader %s', async (how) => {
    const clock = new FakeClock();
    let released = false;
    async function* endless() {
      try {
        for (;;) yield await Promise.resolve('x'.repeat(100_000));
      } finally {
        released = true;
      }
    }
    const onRequest = (_, response) => void sendReport(response, endless(), clock);
    const { port, close } = await startServer({ purpose: 'a report', address: LOOPBACK, onRequest });
    onTestFinished(close);
    const response = await new Promise<IncomingMessage>((resolve) => get({ ...LOOPBACK, port }, resolve));
    if (how === 'leaves') await once(response.destroy(), 'close');
    await eventually(() => {
      if (how === 'stalls') clock.advance(STALL_MS);
      expect(released).toBe(true);
    });
    await expect(text(response)).rejects.toThrow();
  });
});
