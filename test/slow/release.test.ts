import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { decodeObject } from '../../src/api/json-codec.js';
import { isJsonObject, objectAt, stringAt, type JsonObject } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { MEMBER_NAMESPACE, USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { startHub } from '../../src/sandbox/hub.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { findActionlint } from '../support/image/actionlint.js';
import { build, listAt, OPERATOR } from '../support/install.js';

const WORKFLOWS = projectPath('.github/workflows');
const RELEASE = readFileSync(join(WORKFLOWS, 'release.yaml'), 'utf8');
const IMAGE = `registry.example/owner/propagator:1.2.3@sha256:${'ab'.repeat(32)}`;

const folder = new ScratchFolder();
afterAll(() => folder.remove());

describe('the workflows', () => {
  const workflow: unknown = parse(RELEASE);
  const jobs = isJsonObject(workflow) ? objectAt(workflow, 'jobs') : undefined;
  let actionlint: Awaited<ReturnType<typeof findActionlint>>;
  beforeAll(async () => void (actionlint = await findActionlint()), 600_000);

  it('pass actionlint', () => {
    const files = readdirSync(WORKFLOWS).map((name) => join(WORKFLOWS, name));
    expect(actionlint(...files)).toMatchObject({ status: 0, stdout: '' });
  });

  it.each([
    ['an unknown output', 'needs.image.outputs.image', 'needs.image.outputs.other', 'property "other"'],
    ['an unquoted variable', '-- "$IMAGE"', '-- $IMAGE', 'SC2086'],
  ])('would fail it for %s', (_, right, wrong, finding) => {
    const flawed = folder.write('flawed.yaml', RELEASE.replace(right, wrong));
    expect(actionlint(flawed)).toMatchObject({ status: 1, stdout: expect.stringContaining(finding) });
  });

  /** Runs the step that names the image, and gives its status and its outputs. */
  function nameImage(tag: string) {
    const step = listAt(jobs, 'image', 'steps').find((each) => stringAt(each, 'id') === 'name');
    const outputs = folder.write('outputs', '');
    const github = {
      GITHUB_REF_NAME: tag,
      GITHUB_REPOSITORY: 'Some-Owner/Propagator',
      GITHUB_OUTPUT: outputs,
    };
    const { status } = spawnSync('bash', ['-eo', 'pipefail', '-c', stringAt(step, 'run') ?? ''], {
      cwd: projectPath('.'),
      env: { PATH: process.env.PATH, ...github },
    });
    return { status, outputs: readFileSync(outputs, 'utf8') };
  }

  it("name the image in lower case, and refuse a tag that is not the package's version", () => {
    const version = stringAt(decodeObject(readFileSync(projectPath('package.json'), 'utf8')), 'version');
    expect(nameImage(`v${version}`)).toEqual({
      status: 0,
      outputs: `image=ghcr.io/some-owner/propagator:${version}\n`,
    });
    expect(nameImage('v0.0.0')).toEqual({ status: 1, outputs: '' });
  });
});

describe('the manifests', () => {
  const output = join(folder.path, 'release');
  const write = (image: string, to: string) =>
    spawnSync(process.execPath, [projectPath('scripts/release-manifests.js'), image, to], {
      encoding: 'utf8',
    });
  const objectsIn = (text: string): JsonObject[] =>
    parseAllDocuments(text)
      .map((document): unknown => document.toJS())
      .filter(isJsonObject);

  beforeAll(() => expect(write(IMAGE, output)).toMatchObject({ status: 0 }));

  it('are those that the workflow installs', () => {
    const installed = [...RELEASE.matchAll(/apply -f release\/(\S+)/g)].map(([, file]) => file);
    expect(readdirSync(output).sort()).toEqual(installed.sort());
  });

  it.each([
    {
      mode: 'drop-in',
      files: { 'crds-drop-in.yaml': 'crds/propagator', 'install-drop-in.yaml': 'config/default' },
      namespaces: [USUAL_NAMESPACE],
      deployment: [`--namespace=${USUAL_NAMESPACE}`, OPERATOR],
    },
    {
      mode: 'standalone',
      files: { 'install-standalone.yaml': 'config/standalone' },
      namespaces: [],
      deployment: [`--namespace=${USUAL_NAMESPACE}`, OPERATOR],
    },
    {
      mode: 'agent',
      files: { 'install-agent.yaml': 'config/agent' },
      namespaces: [MEMBER_NAMESPACE],
      deployment: [`--namespace=${MEMBER_NAMESPACE}`, 'policy-propagator-agent'],
    },
  ])('install the $mode mode on a bare server, and differ from kustomize only in the image', async (mode) => {
    const hub = await startHub({ crds: false });
    onTestFinished(() => hub.stop());
    for (const name of mode.namespaces) await hub.kubectl(['create', 'namespace', name]);
    for (const [file, source] of Object.entries(mode.files)) {
      const text = readFileSync(join(output, file), 'utf8');
      const expected = JSON.stringify(await build(hub, projectPath(source)));
      expect(objectsIn(text)).toEqual(
        JSON.parse(expected.replaceAll(/"image":"policy-propagator:[^"]+"/g, `"image":"${IMAGE}"`)),
      );
      await hub.kubectl(['apply', '--warnings-as-errors', '-f', join(output, file)]);
    }
    const images = '--output=jsonpath={.spec.template.spec.containers[*].image}';
    expect(await hub.kubectl(['get', 'deployment', ...mode.deployment, images])).toBe(IMAGE);
  });

  it('take a registry with a port, and an image without a digest', () => {
    const other = join(folder.path, 'tagged');
    expect(write('localhost:5000/propagator:v1', other)).toMatchObject({ status: 0 });
    expect(readFileSync(join(other, 'install-agent.yaml'), 'utf8')).toContain(
      'image: localhost:5000/propagator:v1\n',
    );
  });

  it.each([
    'registry.example/Owner/propagator:1',
    'registry.example/propagator',
    'registry.example/propagator:1@',
  ])('are not written for the image %s', (image) => {
    const refused = join(folder.path, 'refused');
    expect(write(image, refused)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('Use registry/name:tag'),
    });
    expect(existsSync(refused)).toBe(false);
  });
});
