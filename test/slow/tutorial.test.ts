import { readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { projectPath } from '../../src/api/project-path.js';
import { launch, type Launched } from '../../src/sandbox/launch.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { waitFor } from '../../src/sandbox/wait-for.js';

const END = '--- end of step ---\n';
let demo: Launched;

beforeAll(async () => {
  demo = launch(process.execPath, [projectPath('bin/policy-propagator.js'), 'demo', '--keep']);
  await waitFor('the demo', () => !demo.isRunning() || demo.logs().includes('Press Ctrl-C'), {
    timeoutMs: 240_000,
  });
  expect(demo.logs()).toContain('Press Ctrl-C');
}, 250_000);
afterAll(() => demo.stop('SIGINT'));

/** Runs the steps in one new shell, and gives what each printed. They must leave its home empty. */
async function inSecondTerminal(steps: readonly string[]): Promise<string[]> {
  const home = new ScratchFolder();
  const source = /^ +(source .+)$/m.exec(demo.logs())?.[1] ?? '';
  const script = `exec 2>&1\n${source}\n${steps.map((step) => `${step}\nprintf %s '${END}'\n`).join('')}`;
  const env = { HOME: home.path, PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };
  const shell = launch('bash', ['-ec', `${source}; set +e\n${script}`], env, { cwd: projectPath('.') });
  onTestFinished(async () => {
    await shell.stop();
    home.remove();
  });
  await shell.exit;
  expect(readdirSync(home.path)).toEqual([]);
  return shell.logs().split(END);
}

/** Times, shares and durations differ from run to run, and the widths of columns with them. */
const steady = (text: string): string =>
  text.replace(/\d{4}-\d\d-\d\dT[\d:]+Z|[\d.]+%|<?\b(\d+m ?)?\d+s\b/g, '#').replace(/ +/g, ' ');

/** On the page, a line of three dots stands for any lines. */
function patternOf(shown: string): RegExp {
  const parts = steady(shown).split(/^\.\.\.\n/m);
  return new RegExp(`^${parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('[^]*')}$`);
}

it('prints what the tutorial shows for each of its commands', async () => {
  const page = readFileSync(projectPath('docs/tutorial.md'), 'utf8');
  const [start, source, ...steps] = [
    ...page.matchAll(/^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?/gms),
  ].map(([, commands = '', shown = '']) => ({ commands, shown }));
  expect(start?.commands).toBe('npm run demo -- --keep\n');
  expect(source?.commands).toMatch(/^source \S+\/env\.sh\n$/);

  const printed = await inSecondTerminal(steps.map(({ commands }) => commands));
  for (const [index, { commands, shown }] of steps.entries()) {
    expect.soft(steady(printed[index] ?? ''), commands).toMatch(patternOf(shown));
  }
}, 240_000);

it("shows a violation's diff to the dashboard's viewer, with no read refused", async () => {
  const [planned] = await inSecondTerminal([
    `kubectl create quota services -n default --hard=services=5 --dry-run=client -o yaml > "$PLAYGROUND/services.yaml" &&
      policy-propagator wrap services -f "$PLAYGROUND/services.yaml" -n policies -l app=storefront | kubectl apply -f - &&
      kubectl wait --for=create policyplan/policies.services -n dublin`,
  ]);
  expect(planned).toContain('condition met');

  const [, dashboard = '', token = ''] = /^ +(http:\S+\/)#token=(\S+)$/m.exec(demo.logs()) ?? [];
  const signIn = await fetch(`${dashboard}api/session`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ token }),
  });
  const headers = { cookie: signIn.headers.get('set-cookie')?.split(';')[0] ?? '' };
  const cell = async (): Promise<unknown> =>
    (await fetch(`${dashboard}api/cell?policy=policies/services&cluster=dublin`, { headers })).json();
  await expect.poll(cell, { timeout: 30_000 }).toMatchObject({
    differences: [{ findings: [{ diff: expect.arrayContaining(['+    services: "5"']) }] }],
    missingRights: [],
  });
}, 90_000);

it('lints, tests and applies examples/baseline', async () => {
  const [lint, test, applied] = await inSecondTerminal([
    'policy-propagator lint -k examples/baseline -o json',
    'policy-propagator test examples/baseline/test.yaml.sample',
    `kubectl apply -k examples/baseline &&
      kubectl wait -n platform policyrollout/baseline --for=jsonpath='{.status.waves[0].phase}'=Soaking &&
      kubectl wait maintenancewindow/nightly --for=condition=Valid &&
      kubectl --kubeconfig "$TORONTO" -n batch get quota pods -o jsonpath='pods: {.spec.hard.pods}'`,
  ]);
  expect(lint).toMatch(/"findings": ?\[\]/);
  expect(test).toContain('1 passed');
  expect(applied).toContain('pods: 100');
});
