import { dirname, isAbsolute, join } from 'node:path';
import { UserError } from '../../api/errors.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import { keyOf, versionOf, type ObjectName } from '../../api/object.js';
import { POLICIES } from '../../api/resources.js';
import { Files } from '../source/files.js';
import { ManifestError, type FieldPath, type Manifest } from '../source/manifests/manifest.js';
import { checkIdentity, completeObjects } from './member/given-objects.js';
import type { Expectation, PolicyTest, TestCase } from './model.js';
import { errorAt, isMeantAsTest, parseTest, type CaseSpec, type ExpectationSpec } from './spec.js';

export interface LoadOptions {
  /** Reads a file or a folder. */
  readonly readPath: (path: string) => Promise<readonly Manifest[]>;
  readonly buildKustomization: (folder: string) => Promise<readonly Manifest[]>;
  /** Hub objects for every test. A test's own are laid over them. */
  readonly shared: readonly Manifest[];
  /** For a test that names none. */
  readonly namespace: string;
}

interface Context {
  readonly test: Manifest;
  readonly options: LoadOptions;
  readonly policies: readonly ObjectName[];
}

/** Reads what the test names at `at`. An error that has no line of its own gets that one. */
async function readNamed(
  test: Manifest,
  at: FieldPath,
  path: string,
  read: LoadOptions['readPath'],
): Promise<Manifest[]> {
  // The test's own folder would otherwise turn the path "-" into standard input.
  const resolved = isAbsolute(path) ? path : join(dirname(test.file), path).replace(/^-$/, './-');
  const manifests = await read(resolved).catch((error: unknown) => {
    const hasLine = error instanceof ManifestError && error.position !== undefined;
    throw error instanceof UserError && !hasLine ? errorAt(test, at, error.message) : error;
  });
  const objects = manifests.filter(({ object }) => !isMeantAsTest(object));
  if (objects.length === 0) throw errorAt(test, at, `${resolved} holds no objects`);
  return objects;
}

function inPlace({ file, locate }: Manifest, at: FieldPath, object: JsonObject): Manifest {
  return { object, file, locate: (path, index) => locate([...at, ...path], index) };
}

async function objectsAt(
  { test, options }: Context,
  at: FieldPath,
  sources: readonly (string | JsonObject)[],
): Promise<Manifest[]> {
  const found: Manifest[][] = [];
  for (const [index, source] of sources.entries()) {
    found.push(
      typeof source === 'string'
        ? await readNamed(test, [...at, index], source, options.readPath)
        : [inPlace(test, [...at, index], source)],
    );
  }
  found.flat().forEach(checkIdentity);
  return found.flat();
}

function policyNamed({ test, policies }: Context, at: FieldPath, name: string): ObjectName {
  const matching = policies.filter((policy) => policy.name === name || keyOf(policy) === name);
  const [policy] = matching;
  if (policy && matching.length === 1) return policy;
  const reason = policy
    ? `${name} is in several namespaces: write ${matching.map(keyOf).join(' or ')}`
    : `the files have no Policy ${name}. They have ${policies.slice(0, 8).map(keyOf).join(', ')}`;
  throw errorAt(test, at, reason + (!policy && policies.length > 8 ? ' and more' : ''));
}

async function loadExpectation(context: Context, at: FieldPath, spec: ExpectationSpec): Promise<Expectation> {
  const { afterEnforcing } = spec;
  const objects = async (field: 'present' | 'absent'): Promise<JsonObject[]> => {
    const found = await objectsAt(context, [...at, 'afterEnforcing', field], afterEnforcing?.[field] ?? []);
    return found.map(({ object }) => object);
  };
  return {
    ...spec,
    line: context.test.locate(at).line,
    policy: policyNamed(context, [...at, 'policy'], spec.policy),
    afterEnforcing: afterEnforcing && {
      compliance: afterEnforcing.compliance,
      present: await objects('present'),
      absent: await objects('absent'),
    },
  };
}

async function loadCase(context: Context, at: FieldPath, spec: CaseSpec): Promise<TestCase> {
  const objects = completeObjects(await objectsAt(context, [...at, 'objects'], spec.objects));
  const expectations: Expectation[] = [];
  for (const [index, expectation] of spec.expect.entries())
    expectations.push(await loadExpectation(context, [...at, 'expect', index], expectation));
  return {
    name: spec.name,
    line: context.test.locate(at).line,
    cluster: spec.cluster,
    objects,
    expectations,
  };
}

function policiesIn(test: Manifest, hub: readonly Manifest[], namespace: string): ObjectName[] {
  const names = new Files(hub, namespace).of(POLICIES).map(({ object }) => versionOf(object));
  if (names.length > 0) return [...new Map(names.map((name) => [keyOf(name), name])).values()];
  const hasGenerator = hub.some(({ object }) => stringAt(object, 'kind') === 'PolicyGenerator');
  const advice = hasGenerator
    ? 'a PolicyGenerator is built only through spec.kustomize or -k'
    : 'name one in spec.files, or a kustomization in spec.kustomize or with -k';
  throw errorAt(test, ['spec', 'files'], `there is no Policy to test: ${advice}`);
}

/** Reads all that a test names. It throws a `ManifestError` for whatever would keep a case from checking anything. */
export async function loadTest(test: Manifest, options: LoadOptions): Promise<PolicyTest> {
  const { metadata, spec } = parseTest(test);
  const parts = [options.shared];
  if (spec.kustomize !== undefined)
    parts.push(await readNamed(test, ['spec', 'kustomize'], spec.kustomize, options.buildKustomization));
  for (const [index, path] of spec.files.entries())
    parts.push(await readNamed(test, ['spec', 'files', index], path, options.readPath));
  const hub = parts.flat();
  const namespace = spec.namespace ?? options.namespace;
  const context = { test, options, policies: policiesIn(test, hub, namespace) };

  const cases = new Map<string, TestCase>();
  for (const [index, one] of spec.cases.entries()) {
    const at = ['spec', 'cases', index];
    if (cases.has(one.name)) throw errorAt(test, [...at, 'name'], 'an earlier case has the same name');
    cases.set(one.name, await loadCase(context, at, one));
  }
  return { name: metadata.name, file: test.file, hub, namespace, cases: [...cases.values()] };
}
