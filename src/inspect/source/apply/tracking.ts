import { objectAt, type JsonObject } from '../../../api/json.js';
import type { Manager } from './managers.js';

/** The labels and annotations that each tool adds to all that it applies, by the name of its field manager. */
const TRACKING: readonly (readonly [manager: RegExp, key: RegExp])[] = [
  [/^kustomize-controller$/, /^kustomize\.toolkit\.fluxcd\.io\/name(space)?$/],
  [/^helm-controller$/, /^helm\.toolkit\.fluxcd\.io\/name(space)?$/],
  [/^helm(-controller)?$/, /^(meta\.helm\.sh\/release-name(space)?|app\.kubernetes\.io\/managed-by)$/],
  [
    /^argocd/,
    /^(argocd\.argoproj\.io\/(tracking-id|installation-id|instance)|app\.kubernetes\.io\/instance)$/,
  ],
];

/** The object as its tool will send it. No file has the tool's own labels, and yet they are not removed. */
export function withTracking(
  wanted: JsonObject,
  current: JsonObject,
  managers: readonly Manager[],
): JsonObject {
  const keys = TRACKING.filter(([tool]) => managers.some(({ name }) => tool.test(name))).map(
    ([, key]) => key,
  );
  const metadata = { ...objectAt(wanted, 'metadata') };
  for (const part of ['labels', 'annotations']) {
    const tracking = Object.entries(objectAt(current, 'metadata', part) ?? {}).filter(([name]) =>
      keys.some((key) => key.test(name)),
    );
    if (tracking.length > 0)
      metadata[part] = { ...Object.fromEntries(tracking), ...objectAt(metadata, part) };
  }
  return { ...wanted, metadata };
}
