import type { JsonObject } from '../../../../src/api/json.js';
import type { StringMap } from '../../../../src/api/object.js';
import { diffHub } from '../../../../src/inspect/preview/diff.js';
import type { Group } from '../../../../src/inspect/preview/groups.js';
import { PreviewRenderer } from '../../../../src/inspect/preview/renderer.js';
import { readRollouts } from '../../../../src/inspect/preview/rollouts.js';
import { placementOf, readView, type HubView } from '../../../../src/inspect/source/hub-view.js';
import * as make from '../../../support/objects.js';
import { objectOf } from './command.js';

const templates = { denylist: [] };
export const ALL = ['a', 'b', 'c'];

/** The policy `p`, with one definition, on these clusters. */
export const placed = (spec: JsonObject, clusters = ALL): make.Manifest[] => [
  make.policy('p', make.templates(make.definition(spec))),
  ...make.selecting('some', clusters),
  make.binding('b', 'some', ['p']),
];

export const viewOf = (manifests: readonly make.Manifest[]): Promise<HubView> =>
  readView({
    files: [...ALL.map((name) => make.managedCluster(name, { at: name })), ...manifests].map((one) => ({
      object: objectOf(one),
      file: 'f',
    })),
  });

interface Situation {
  /** What the replicas were made from. */
  readonly delivered: readonly make.Manifest[];
  /** Added to each replica. */
  readonly annotations?: StringMap;
  /** The hub without the files, if there are files. */
  readonly base?: readonly make.Manifest[];
  readonly wanted: readonly make.Manifest[];
  readonly showStale?: boolean;
}

/** A whole diff, on a hub that is made of manifests. */
export async function diffOf({
  delivered,
  annotations,
  base,
  wanted,
  showStale,
}: Situation): Promise<Group[]> {
  const old = await viewOf(delivered);
  const items: JsonObject[] = [];
  for (const root of old.roots) {
    const renderer = new PreviewRenderer(old, root, { templates, realKeys: true });
    for (const cluster of placementOf(old, root).targets.keys()) {
      const preview = await renderer.render({ cluster });
      if (preview.kind === 'none') throw new Error(preview.reason);
      const { replica } = preview;
      const { spec, ...metadata } = { ...replica, annotations: { ...replica.annotations, ...annotations } };
      items.push(JSON.parse(JSON.stringify({ metadata, spec })));
    }
  }
  const view = {
    ...(await viewOf(wanted)),
    async *replicas() {
      yield { items };
    },
  };
  const { rollouts } = await readRollouts(view);
  return diffHub({ view, base: base && (await viewOf(base)), templates, rollouts, showStale }, () => {});
}

export const changedLines = ({ diff }: Pick<Group, 'diff'>): string[] =>
  diff.filter((line) => /^[-+]/.test(line)).map((line) => line.replace(/ +/, ''));
