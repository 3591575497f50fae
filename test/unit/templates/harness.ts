import { readFileSync } from 'node:fs';
import { stringAt, type Json, type JsonObject } from '../../../src/api/json.js';
import { matchesLabels, parseLabelSelector } from '../../../src/api/label-selector.js';
import { compileDefinition } from '../../../src/templates/compile.js';
import { LookupError } from '../../../src/templates/environment.js';
import type {
  LookupQuery,
  LookupSource,
  ReadPart,
  RenderEnvironment,
  RenderResult,
} from '../../../src/templates/environment.js';

interface Vectors {
  objects: JsonObject[];
  cases: { name: string; spec: JsonObject; expect: { spec?: JsonObject; error?: string; hides?: string } }[];
}

/** Model-written examples of the dialect, and the hub that they run against. */
export const vectors: Vectors = JSON.parse(
  readFileSync(new URL('../../fixtures/handlebars.json', import.meta.url), 'utf8'),
);

/** A hub in memory that records what was read. */
export class StaticLookups implements LookupSource {
  readonly reads: { query: LookupQuery; part: ReadPart }[] = [];

  constructor(readonly objects: readonly JsonObject[] = vectors.objects) {}

  isNamespaced(_apiVersion: string, kind: string): boolean {
    if (['ConfigMap', 'Secret'].includes(kind)) return true;
    if (['ManagedCluster', 'ClusterClaim', 'Node', 'Namespace'].includes(kind)) return false;
    throw new LookupError('transient', 'one or more API resources are not installed on the API server');
  }

  read(query: LookupQuery, part: ReadPart): JsonObject[] {
    this.reads.push({ query, part });
    const selector = parseLabelSelector(query.selector);
    return this.objects.filter(
      (object) =>
        object.kind === query.kind &&
        ['', stringAt(object, 'metadata', 'namespace')].includes(query.namespace) &&
        ['', stringAt(object, 'metadata', 'name')].includes(query.name) &&
        matchesLabels(selector, (object.metadata as { labels?: Record<string, string> }).labels),
    );
  }
}

/** Stands in for the cipher, and leaves the plaintext readable to a test. */
export function sealed(plaintext: string | Uint8Array): string {
  return `$ocm_encrypted:${Buffer.from(plaintext).toString('base64')}`;
}

export function environment(overrides: Partial<RenderEnvironment> = {}): RenderEnvironment {
  return {
    clusterName: 'east',
    policy: { name: 'demo', namespace: 'policies' },
    scope: 'confined',
    lookups: new StaticLookups(),
    encrypt: sealed,
    now: () => 0,
    randomBytes: (length) => new Uint8Array(length),
    ...overrides,
  };
}

export type Overrides = Partial<RenderEnvironment> & { denylist?: string[] };

export async function renderDefinition(
  definition: JsonObject,
  { denylist = [], ...overrides }: Overrides = {},
): Promise<RenderResult> {
  const compiled = compileDefinition(definition, { denylist });
  if (compiled === undefined) throw new Error('the definition has no template');
  return compiled.render(environment(overrides));
}

export async function valueOf(template: string, overrides?: Overrides): Promise<Json | undefined> {
  const result = await renderDefinition({ value: template }, overrides);
  if (result.kind !== 'rendered') throw new Error(result.message);
  return result.definition.value;
}

export async function errorOf(template: string, overrides?: Overrides): Promise<string> {
  const result = await renderDefinition({ value: template }, overrides);
  if (result.kind !== 'failed') throw new Error(`expected a failure, got ${result.kind}`);
  return result.message;
}

/** Shorthand for the delimiters: `«x»` is `<<hub x hub>>`. */
export function hub(template: string): string {
  return template.replaceAll('«', '<<hub ').replaceAll('»', ' hub>>');
}
