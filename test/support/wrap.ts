import { encodeJson } from '../../src/api/json-codec.js';
import type { JsonObject } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';
import { manifestsIn } from '../../src/inspect/source/manifests/objects.js';
import { decodeSource } from '../../src/inspect/source/manifests/source.js';

export const SHOP = projectPath('test/fixtures/wrap/shop.yaml');

export const manifestsOf = (text: string) => manifestsIn(decodeSource('input.yaml', Buffer.from(text)));
export const objectsOf = (text: string): JsonObject[] => manifestsOf(text).map(({ object }) => object);
export const streamOf = (objects: readonly JsonObject[]): string => objects.map(encodeJson).join('\n---\n');

export const core = (kind: string, name: string, rest: JsonObject = {}, metadata: JsonObject = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, ...metadata },
  ...rest,
});

/** A ConfigMap with this many KiB of one character. */
export const sized = (name: string, kibibytes: number, character = 'x') =>
  core('ConfigMap', name, { data: { text: character.repeat(kibibytes * 1024) } });
