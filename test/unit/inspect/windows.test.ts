import { Readable } from 'node:stream';
import { afterAll, expect, test } from 'vitest';
import { MAINTENANCE_WINDOWS } from '../../../src/api/resources.js';
import { explainCell } from '../../../src/inspect/explain/explain-cell.js';
import { lint } from '../../../src/inspect/lint/lint.js';
import type { Group } from '../../../src/inspect/preview/groups.js';
import { WindowHolds } from '../../../src/inspect/preview/window-holds.js';
import type { HubView } from '../../../src/inspect/source/hub-view.js';
import { ApiError } from '../../../src/kube/errors.js';
import { ScratchFolder } from '../../../src/sandbox/scratch-folder.js';
import * as make from '../../support/objects.js';
import { rollout } from '../../support/rollout.js';
import { HOUR_MS, later, maintenanceWindow, period } from '../../support/windows.js';
import { command, textOf } from './preview/command.js';
import { placed, viewOf } from './preview/hub.js';

const folder = new ScratchFolder();
afterAll(() => folder.remove());

const NIGHTLY = { schedule: '0 2 * * 1-5', duration: '2h' };
const PAST = period(-2 * HOUR_MS, -HOUR_MS);
const findingsOf = async (manifest: make.Manifest) =>
  (await lint(['-'], { stdin: Readable.from([textOf([manifest])]) })).findings;

test.each([
  [{ ...NIGHTLY, timeZone: 'Europe/Oslo' }, []],
  [{ ...NIGHTLY, timeZoneAnnotation: 'example.com/zone' }, []],
  [{ ...NIGHTLY, timeZone: 'Europe/Olso' }, ['error invalid-window spec.timeZone']],
  [{ ...NIGHTLY, schedule: '0 25 * * *' }, ['error invalid-window spec.schedule']],
  [{ ...NIGHTLY, timezone: 'UTC' }, ['error schema spec.timezone']],
  [period(HOUR_MS, -HOUR_MS), ['error invalid-window spec.end']],
  [PAST, ['warning window-ended spec.end']],
  [{ ...PAST, action: 'Deny' }, []],
])('lint of the window %j', async (spec, expected) => {
  const findings = await findingsOf(maintenanceWindow('w', ['a'], spec));
  expect(findings.map(({ severity, rule, field }) => `${severity} ${rule} ${field}`)).toEqual(expected);
});

test('lint accepts onFailure', async () => {
  const findings = await findingsOf(rollout('p', { onFailure: 'Rollback' }));
  expect(findings.filter(({ severity }) => severity === 'error')).toEqual([]);
});

const fleet = (names: string[], size: string) => [
  ...names.map((name) => make.managedCluster(name, { name })),
  make.policy('p', { ...make.templates(make.definition({ size })), remediationAction: 'enforce' }),
  ...make.selecting('some', names),
  make.binding('b', 'some', ['p']),
];
const shut = (spec = {}) => maintenanceWindow('w', ['a', 'new'], { ...later(), ...spec });

async function diffTrees(base: make.Manifest[], head: make.Manifest[]): Promise<Group[]> {
  const [before, after] = [folder.write('base.yaml', textOf(base)), folder.write('head.yaml', textOf(head))];
  return JSON.parse((await command('diff', '--base', before, '-f', after, '-o', 'json')).out).groups;
}

test("--base holds a change behind a shut window, and lets a new cluster's first policy pass", async () => {
  const groups = await diffTrees(
    [...fleet(['a', 'b'], 'small'), shut()],
    [...fleet(['a', 'b', 'new'], 'large'), shut()],
  );
  expect(groups.map(({ action, clusters, window }) => [action, clusters, window?.names])).toEqual([
    ['gain', ['new'], undefined],
    ['change', ['a'], ['w']],
    ['change', ['b'], undefined],
  ]);
});

test('--base shows that deleting a window switches enforcement', async () => {
  const others = fleet(['a', 'b'], 'small');
  expect(await diffTrees([...others, shut({ enforcement: 'InWindow' })], others)).toMatchObject([
    { action: 'change', clusters: ['a'], notes: [expect.stringContaining('would enforce again')] },
  ]);
});

test('render says that a window is shut', async () => {
  const file = folder.write(
    'render.yaml',
    textOf([...fleet(['a'], 'small'), shut({ enforcement: 'InWindow' })]),
  );
  expect((await command('render', '-f', file)).err).toContain('changes are held and it only informs');
});

function failingWith(view: HubView, status: number): HubView {
  const find: HubView['source']['find'] = (resource, filter) =>
    resource === MAINTENANCE_WINDOWS
      ? Promise.reject(new ApiError(status, '', 'no'))
      : view.source.find(resource, filter);
  return { ...view, source: { ...view.source, find } };
}

test.each([
  [403, 'you may not list maintenancewindows', true],
  [404, 'the hub does not serve maintenancewindows', false],
])('a hub that answers %i for windows', async (status, note, isInDoubt) => {
  const view = failingWith(await viewOf([...placed({}), shut()]), status);
  expect((await WindowHolds.read(view, undefined)).notes).toEqual([expect.stringContaining(note)]);
  const root = { namespace: 'default', name: 'p' };
  const { signal } = new AbortController();
  const found = await explainCell({
    source: view.source,
    root,
    cluster: 'a',
    templates: { denylist: [] },
    signal,
  });
  expect(found?.reasons.some(({ text }) => text.includes('may not list MaintenanceWindows'))).toBe(isInDoubt);
});
