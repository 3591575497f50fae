import { resolve } from 'node:path';
import { UserError } from '../../api/errors.js';
import { findTests } from '../../inspect/policy-test/find.js';
import { loadTest } from '../../inspect/policy-test/load.js';
import type { PolicyTest } from '../../inspect/policy-test/model.js';
import { isMeantAsTest } from '../../inspect/policy-test/spec.js';
import type { Omission } from '../../inspect/source/manifests/manifest.js';
import { checkNames } from '../../inspect/source/manifests/names.js';
import { readManifests, type Manifest } from '../../inspect/source/manifests/read.js';
import { notesOn } from '../input-notes.js';
import { tell } from '../preview-io.js';
import { counted, someOf } from '../words.js';
import type { TestFlags } from './flags.js';

type Read = (path: string) => Promise<Manifest[]>;

/** Many tests name the same files, and a build is slow. */
function oncePerPath(read: Read): Read {
  const known = new Map<string, Promise<Manifest[]>>();
  return (path) => {
    const manifests = known.get(resolve(path)) ?? read(path);
    known.set(resolve(path), manifests);
    return manifests;
  };
}

function tellOmissions(omissions: readonly Omission[]): void {
  const inner = omissions.filter(({ kind }) => kind === 'inner-folder').map(({ path }) => path);
  for (const note of notesOn(omissions.filter(({ kind }) => kind !== 'inner-folder'))) tell('note', note);
  if (inner.length > 0)
    tell(
      'note',
      `did not read ${counted(inner.length, 'inner folder')} (${someOf(inner)}): a test must name each folder`,
    );
}

/** Reads every test and all that it names, so that a mistake in one shows before any case runs. */
export async function loadTests(given: readonly string[], flags: TestFlags): Promise<PolicyTest[]> {
  const { kustomize = [], exclude = [], enableAlphaPlugins, enableHelm, namespace } = flags;
  const paths = given.length > 0 ? given : kustomize;
  if (paths.length === 0) throw new UserError('Give a PolicyTest file, a folder, or - for standard input.');
  const found = await findTests(paths, exclude);
  const { unreadable } = found;
  if (unreadable.length > 0)
    tell(
      'note',
      `found no test in ${counted(unreadable.length, 'unreadable file')} (${someOf(unreadable)}): lint says why`,
    );

  const omissions = [...found.omissions];
  const options = {
    enableAlphaPlugins,
    enableHelm,
    onOmitted: (omission: Omission) => omissions.push(omission),
  };
  const readPath = oncePerPath((path) => readManifests([path], options));
  const buildKustomization = oncePerPath((folder) => readManifests([], { ...options, kustomize: [folder] }));
  try {
    const built: Manifest[][] = [];
    for (const folder of kustomize) built.push(await buildKustomization(folder));
    const shared = built.flat().filter(({ object }) => !isMeantAsTest(object));
    const tests: PolicyTest[] = [];
    for (const test of found.tests)
      tests.push(await loadTest(test, { readPath, buildKustomization, shared, namespace }));
    for (const { hub } of tests) hub.forEach(checkNames);
    return tests;
  } finally {
    tellOmissions(omissions);
  }
}
