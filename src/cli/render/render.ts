import { UserError } from '../../api/errors.js';
import { encodeIndentedJson } from '../../api/json-codec.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf, versionOf } from '../../api/object.js';
import { MANAGED_CLUSTERS, POLICIES } from '../../api/resources.js';
import { yamlOf } from '../../inspect/preview/document.js';
import { Grouping } from '../../inspect/preview/groups.js';
import { renderFiles } from '../../inspect/preview/render.js';
import { Files } from '../../inspect/source/files.js';
import type { ViewOptions } from '../../inspect/source/hub-access.js';
import { readView } from '../../inspect/source/hub-view.js';
import { withHub } from '../hub-flags.js';
import { escapeControls, readFiles, tell } from '../preview-io.js';
import { templateOptionsOf } from '../template-flags.js';
import { plainLines, plainText, print, progress } from '../terminal.js';
import { someOf } from '../words.js';
import type { RenderFlags } from './flags.js';

interface Format {
  readonly start?: string;
  readonly between?: string;
  readonly end?: string;
  readonly item: (manifest: JsonObject) => string;
}

const FORMATS: Readonly<Record<RenderFlags['output'], Format>> = {
  yaml: {
    between: '---\n',
    item: (manifest) => (process.stdout.isTTY ? plainLines(yamlOf(manifest)) : yamlOf(manifest)),
  },
  json: {
    start: '{\n  "apiVersion": "v1",\n  "kind": "List",\n  "items": [',
    between: ',',
    end: '\n  ]\n}\n',
    item: (manifest) => escapeControls(`\n${encodeIndentedJson(manifest)}`).replaceAll('\n', '\n    '),
  },
  name: { item: (manifest) => `${plainText(keyOf(versionOf(manifest)))}\n` },
};

async function show(flags: RenderFlags, options: ViewOptions): Promise<number> {
  const { start = '', between = '', end = '', item } = FORMATS[flags.output];
  const policies = new Files(options.files ?? [], options.namespace ?? 'default').of(POLICIES);
  if (policies.length === 0)
    throw new UserError(
      'The files hold no Policy. To see what other objects would change, use diff. To build a kustomization, use -k.',
    );

  const notes: string[] = [];
  const failures = new Grouping();
  const meter = progress('Reading');
  try {
    const only = options.client && [...new Set(policies.map(({ object }) => versionOf(object).namespace))];
    const view = await readView({ ...options, only });
    notes.push(...view.notes);
    if (!options.client && view.clusters.size === 0)
      notes.push('the files have no ManagedCluster: add some, name one with --cluster, or use --live');
    const assumed =
      options.assumedClusters?.filter((name) => !view.files.has(MANAGED_CLUSTERS, { name })) ?? [];
    if (assumed.length > 0)
      notes.push(`no file describes ${someOf(assumed)}: taken to have no labels, and to get every policy`);
    const replicas = renderFiles(view, {
      assumed,
      clusters: [...new Set(flags.cluster)],
      templates: templateOptionsOf(flags),
      note: (text) => notes.push(text),
    });
    let count = 0;
    await print(start);
    for await (const { policy, cluster, manifest, failures: causes } of replicas) {
      if (causes.length > 0) failures.add(cluster, { policy, action: 'unknown', notes: causes, diff: [] });
      if (!manifest) continue;
      if (process.stdout.isTTY) meter.done();
      if (!(await print((count++ > 0 ? between : '') + item(manifest)))) break;
      meter.update(`Rendered ${count} replicas`);
    }
    await print(end);
  } finally {
    meter.done();
  }
  for (const note of notes) tell('note', note);
  const failed = failures.groups();
  for (const { policy, clusters, notes: causes } of failed)
    for (const cause of causes) tell('error', `${policy} on ${someOf(clusters)}: ${cause}`);
  return failed.length > 0 ? 1 : 0;
}

/** Resolves to the exit status. */
export async function render(flags: RenderFlags): Promise<number> {
  const files = await readFiles(flags, { expectsPolicy: false });
  if (!files) throw new UserError('Name the files to render with -f, or a kustomization with -k.');
  return flags.live || flags.kubeconfig !== undefined || flags.context !== undefined
    ? withHub(flags, (hub) => show(flags, { ...hub, files }))
    : show(flags, { files, namespace: flags.namespace, assumedClusters: flags.cluster });
}
