import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';

interface Schema {
  description?: string;
  properties?: Record<string, Schema>;
  items?: Schema;
  additionalProperties?: Schema;
}

interface Crd {
  metadata: { name: string };
  spec: { group: string; names: { plural: string }; versions: { schema: { openAPIV3Schema: Schema } }[] };
}

const ROOT = fileURLToPath(new URL('../../crds', import.meta.url));
const KUSTOMIZATION = 'kustomization.yaml';

/** Reads YAML 1.1 as kubectl does, where a bare `True` or `no` is a boolean. Any alias is an error. */
function read<T>(...path: string[]): T {
  return parse(readFileSync(join(ROOT, ...path), 'utf8'), { version: '1.1', maxAliasCount: 0 });
}

function contents(folder: string): string[] {
  return readdirSync(join(ROOT, folder)).filter((name) => name !== KUSTOMIZATION && !name.startsWith('.'));
}

/** Every named field below a schema, with its path as `kubectl explain` spells it. */
function fields(schema: Schema, path: string): [string, Schema][] {
  const element = schema.items ?? schema.additionalProperties;
  if (element) return fields(element, path);
  return Object.entries(schema.properties ?? {}).flatMap<[string, Schema]>(([name, field]) => [
    [`${path}.${name}`, field],
    ...fields(field, `${path}.${name}`),
  ]);
}

const groups = contents('.');
const files = groups.flatMap((group) => contents(group).map((name) => join(group, name)));

describe('kustomizations', () => {
  it.each(['.', ...groups])('in %s list everything in the folder', (folder) => {
    const { resources } = read<{ resources: string[] }>(folder, KUSTOMIZATION);
    expect(resources.toSorted()).toEqual(contents(folder).toSorted());
  });
});

describe.each(files)('%s', (file) => {
  it('is named after its plural', () => {
    const { metadata, spec } = read<Crd>(file);
    expect(basename(file)).toBe(`${spec.names.plural}.yaml`);
    expect(metadata.name).toBe(`${spec.names.plural}.${spec.group}`);
  });

  it('describes the kind and every field', () => {
    const { names, versions } = read<Crd>(file).spec;
    const all = versions.flatMap<[string, Schema]>(({ schema: { openAPIV3Schema: root } }) => [
      [names.plural, root],
      ...fields(root, names.plural),
    ]);
    const undescribed = all.filter(([, field]) => !field.description?.trim()).map(([path]) => path);
    // The API server refuses a description on the top-level metadata, and supplies its own.
    expect(undescribed).toEqual(versions.map(() => `${names.plural}.metadata`));
  });
});
