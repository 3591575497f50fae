import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { decodeObject } from '../../src/api/json-codec.js';
import type { JsonObject } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { startServer } from '../../src/runtime/http/server.js';
import { createLogger } from '../../src/runtime/logger.js';
import { launchUntilReady } from '../../src/sandbox/launch-until-ready.js';
import { launch, toFlags, type Launched } from '../../src/sandbox/launch.js';
import { answersOk, freePort, LOOPBACK } from '../../src/sandbox/loopback.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { findDebianPrograms } from '../support/debian-programs.js';
import { eventually } from '../support/eventually.js';
import { RULES } from '../support/prometheus.js';

const DOCUMENTED =
  /```yaml\n(route:.*?)```/s.exec(readFileSync(projectPath('docs/monitoring.md'), 'utf8'))?.[1] ?? '';
const TICKETED = ['PolicyPropagatorRolloutHalted', 'PolicyPropagatorRolloutRolledBack'];

const folder = new ScratchFolder();
afterAll(() => folder.remove());
let pathOf: (program: string) => string;
beforeAll(async () => {
  pathOf = await findDebianPrograms('alertmanager', ['prometheus-alertmanager', 'amtool']);
});

async function amtool(...args: string[]): Promise<string> {
  const child = launch(pathOf('amtool'), args);
  expect((await child.exit).code, child.logs()).toBe(0);
  return child
    .logs()
    .replace(/^Warning: --config.file flag.*/m, '')
    .trim();
}

/** Debian's build reads its templates from /usr/share, so one that is only unpacked is given its own there. */
function launchAlertmanager(flags: readonly string[]): Launched {
  const program = pathOf('prometheus-alertmanager');
  const share = join(program, '../../share');
  if (!existsSync(join(share, 'prometheus/alertmanager'))) return launch(program, flags);
  const mounts = ['--dev-bind', '/', '/', '--ro-bind', share, '/usr/share'];
  return launch('bwrap', ['--unshare-user', '--die-with-parent', ...mounts, program, ...flags]);
}

it('accepts the documented configuration, and routes every alert', async () => {
  const file = folder.write('documented.yaml', DOCUMENTED);
  expect(await amtool('check-config', file)).toContain('SUCCESS');
  const routeOf = (alert: string) =>
    amtool('config', 'routes', 'test', '--config.file', file, `alertname=${alert}`);
  for (const { alert } of RULES)
    expect(await routeOf(alert), alert).toBe(
      TICKETED.includes(alert) ? 'policy-webhook,policy-chat' : 'policy-chat',
    );
  expect(await routeOf('AnotherAlert')).toBe('default');
});

it('delivers a halt to the webhook and to the chat', async () => {
  const received = new Map<string | undefined, JsonObject>();
  const receiver = await startServer({
    purpose: 'notifications',
    address: { host: LOOPBACK, port: 0 },
    log: createLogger({ level: 'silent', encoder: 'json' }),
    onRequest: (request, response) =>
      void text(request).then((body) => {
        received.set(request.url, decodeObject(body));
        response.end('ok');
      }),
  });
  onTestFinished(receiver.close);
  const origin = `http://${LOOPBACK}:${receiver.port}`;
  const config = DOCUMENTED.replace(/(?<= url: ).*/, `${origin}/webhook`)
    .replace(/(?<=api_url_file: ).*/, folder.write('chat-url', `${origin}/chat`))
    .replace('route:\n', 'route:\n  group_wait: 0s\n');
  expect(config.match(/\w+:\/\/\S+/g)).toEqual([`${origin}/webhook`]);
  const { child, url } = await launchUntilReady('Alertmanager', async () => {
    const address = `${LOOPBACK}:${await freePort()}`;
    const flags = toFlags({
      'config.file': folder.write('local.yaml', config),
      'storage.path': join(folder.path, 'data'),
      'web.listen-address': address,
    });
    return {
      url: `http://${address}`,
      // An empty address switches clustering off.
      child: launchAlertmanager([...flags, '--cluster.listen-address=']),
      isReady: () => answersOk(`http://${address}/-/ready`),
    };
  });
  onTestFinished(async () => void (await child.stop()));

  const alert = {
    labels: { alertname: 'PolicyPropagatorRolloutHalted', policy_namespace: 'team', name: 'p' },
    annotations: { summary: 'Rollout team/p has halted.' },
  };
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(`${url}/api/v2/alerts`, {
    method: 'POST',
    headers,
    body: JSON.stringify([alert]),
  });
  expect(response.status).toBe(200);
  await eventually(() => {
    expect(received.get('/webhook'), child.logs()).toMatchObject({ status: 'firing', alerts: [alert] });
    expect(received.get('/chat'), child.logs()).toMatchObject({
      channel: '#policies',
      attachments: [
        { title: 'PolicyPropagatorRolloutHalted is firing', text: 'Rollout team/p has halted.\n' },
      ],
    });
  });
});
