import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { create } from 'tar';
import { expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { UserError } from '../../../src/api/errors.js';
import { findControllerManager, findServerBinaries } from '../../../src/sandbox/tools/server-binaries.js';
import { temporaryFolder, writePrograms } from './fixtures.js';

const PROGRAMS = ['etcd', 'kube-apiserver', 'kubectl'];
const PLATFORM = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

/** A conda client whose "programs" hold the arguments that it was given. */
const WORKING_CONDA = `#!/bin/sh
/bin/mkdir -p "$4/bin"
for name in ${PROGRAMS.join(' ')}; do echo "$@" > "$4/bin/$name"; /bin/chmod +x "$4/bin/$name"; done`;
const BROKEN_CONDA = '#!/bin/sh\necho "nothing provides etcd" >&2; exit 1';

/** A machine with an empty PATH and cache, and a release server on loopback that has nothing yet. */
async function newMachine() {
  const root = temporaryFolder();
  const files = new Map<string, string | Buffer>();
  const server = createServer(({ url = '' }, response) => {
    if (url.startsWith('/moved/')) response.writeHead(302, { location: url.slice('/moved'.length) }).end();
    else response.writeHead(files.has(url) ? 200 : 404).end(files.get(url));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const path = join(root, 'path');
  const messages: string[] = [];
  const find = (env = {}) =>
    findServerBinaries({
      env: { PATH: path, XDG_CACHE_HOME: root, ...env },
      envtestIndexUrl: `${origin}/index.yaml`,
      progress: (message) => messages.push(message),
    });

  /** Publishes archives whose programs hold their version. */
  function release(versions: string[], wrongHash?: string) {
    const releases = versions.map((version) => {
      const name = `envtest-${version}-${PLATFORM}.tar.gz`;
      writePrograms(join(root, 'controller-tools/envtest'), PROGRAMS, version);
      create({ file: join(root, name), cwd: root, gzip: true, sync: true }, ['controller-tools']);
      const archive = readFileSync(join(root, name));
      files.set(`/${name}`, archive);
      const hash = wrongHash ?? createHash('sha512').update(archive).digest('hex');
      return [version, { [name]: { hash, selfLink: `${origin}/moved/${name}` } }];
    });
    files.set('/index.yaml', stringify({ releases: Object.fromEntries(releases) }));
  }
  return { root, path, cache: join(root, 'policy-propagator'), files, messages, find, release };
}

it('prefers KUBEBUILDER_ASSETS to the PATH, the PATH to the cache, and the cache to conda', async () => {
  const { root, path, cache, messages, find } = await newMachine();
  writePrograms(path, ['micromamba'], WORKING_CONDA);

  const cached = writePrograms(join(cache, 'kubernetes-1.34/bin'), PROGRAMS);
  expect((await find()).etcd).toBe(join(cached, 'etcd'));
  writePrograms(path, PROGRAMS);
  expect((await find()).etcd).toBe(join(path, 'etcd'));
  const assets = writePrograms(join(root, 'assets'), PROGRAMS);
  expect((await find({ KUBEBUILDER_ASSETS: assets })).etcd).toBe(join(assets, 'etcd'));
  expect(messages).toEqual([]);
});

it('passes over a source that has only some of the programs', async () => {
  const { root, path, cache, messages, find } = await newMachine();
  writePrograms(path, ['kubectl']);
  const assets = writePrograms(join(root, 'assets'), ['etcd', 'kubectl']);
  const cached = writePrograms(join(cache, 'kubernetes-1.34/bin'), PROGRAMS);

  expect((await find({ KUBEBUILDER_ASSETS: assets })).kubectl).toBe(join(cached, 'kubectl'));
  expect(messages).toEqual([expect.stringContaining('KUBEBUILDER_ASSETS')]);
});

it('installs from conda-forge alone, with the first client that works', async () => {
  const { path, messages, find, release } = await newMachine();
  release(['v1.34.0']);
  writePrograms(path, ['micromamba'], BROKEN_CONDA);
  writePrograms(path, ['conda'], WORKING_CONDA);

  expect(readFileSync((await find()).etcd, 'utf8')).toContain(
    '--override-channels -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd',
  );
  expect(messages.at(-1)).toContain('from conda-forge (conda)');
});

it('falls back on the newest envtest patch release, and caches it', async () => {
  const { files, find, release } = await newMachine();
  release(['v1.34.10', 'v1.34.9', 'v1.34.11-rc.0', 'v1.35.0']);

  const binaries = await find();
  expect(readFileSync(binaries.apiServer, 'utf8')).toBe('v1.34.10');
  files.clear();
  expect(await find()).toEqual(binaries);
});

it('keeps nothing of an archive whose checksum is wrong', async () => {
  const { cache, find, release } = await newMachine();
  release(['v1.34.0'], 'f'.repeat(128));

  await expect(find()).rejects.toThrow(/wrong checksum/);
  expect(readdirSync(cache)).toEqual([]);
});

it.each([
  ['<html>Sign in</html>', /is not an index of envtest releases/],
  ['releases: {}', /lists no 1\.34 release for /],
])('explains an index that reads %s', async (index, explanation) => {
  const { files, find } = await newMachine();
  files.set('/index.yaml', index);
  await expect(find()).rejects.toThrow(explanation);
});

it('says what to install, and what went wrong, if no source works', async () => {
  const { path, find } = await newMachine();
  writePrograms(path, ['mamba'], BROKEN_CONDA);

  const finding = find();
  await expect(finding).rejects.toThrow(UserError);
  await expect(finding).rejects.toThrow(
    /install micromamba.*KUBEBUILDER_ASSETS.*nothing provides etcd.*404/s,
  );
});

it('needs kube-controller-manager only when asked, and then beside the API server', async () => {
  const { root, path, find } = await newMachine();
  writePrograms(path, ['kube-controller-manager']);
  const assets = writePrograms(join(root, 'assets'), PROGRAMS);
  const binaries = await find({ KUBEBUILDER_ASSETS: assets });

  expect(() => findControllerManager(binaries)).toThrow(/no kube-controller-manager.*conda-forge/s);
  writePrograms(assets, ['kube-controller-manager']);
  expect(findControllerManager(binaries)).toBe(join(assets, 'kube-controller-manager'));
});
