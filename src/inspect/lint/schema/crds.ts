import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { objectAt, stringAt, type JsonObject } from '../../../api/json.js';
import { projectPath } from '../../../api/project-path.js';
import { manifestsIn } from '../../source/manifests/objects.js';
import { Source } from '../../source/manifests/source.js';
import { listAt } from '../finding.js';

const FOLDER = projectPath('crds');

export interface Crd {
  readonly namespaced: boolean;
  /** Of each served version. */
  readonly schemas: ReadonlyMap<string, JsonObject>;
}

function crdOf(object: JsonObject): Crd {
  const served = listAt(object, 'spec', 'versions').filter((version) => objectAt(version)?.served === true);
  return {
    namespaced: stringAt(object, 'spec', 'scope') === 'Namespaced',
    schemas: new Map(
      served.map((version) => [
        stringAt(version, 'name') ?? '',
        objectAt(version, 'schema', 'openAPIV3Schema') ?? {},
      ]),
    ),
  };
}

/** The CRDs that we ship. Parsing is slow, so only a file that mentions a wanted kind is parsed. */
export class CrdCatalog {
  readonly #found = new Map<string, Crd | undefined>();
  readonly #sources = readdirSync(FOLDER, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.yaml'))
    .map((file) => new Source(file, readFileSync(join(FOLDER, file), 'utf8').replaceAll('\r', '')));

  find(group: string, kind: string): Crd | undefined {
    const key = `${group}/${kind}`;
    if (!this.#found.has(key)) {
      const manifest = this.#sources
        .filter(({ text }) => text.includes(` group: ${group}\n`) && text.includes(` kind: ${kind}\n`))
        .flatMap(manifestsIn)
        .find(({ object }) => stringAt(object, 'spec', 'names', 'kind') === kind);
      this.#found.set(key, manifest && crdOf(manifest.object));
    }
    return this.#found.get(key);
  }
}
