import { valueAt, type JsonObject } from '../../api/json.js';
import { ComputedNames } from '../../encryption/redaction/computed-names.js';
import { hasStatus } from '../../kube/errors.js';
import {
  LookupError,
  type LookupQuery,
  type LookupSource,
  type ReadPart,
} from '../../templates/environment.js';
import { partKeyOf } from '../../templates/resolvers/lookup.js';
import { queryKeyOf } from '../../templates/resolvers/query-key.js';
import type { TemplateRead } from './explanation.js';
import type { Obstacle } from './facts.js';

/** Notes what one template looks up, and none of what it gets. */
export class ReadRecorder implements LookupSource {
  obstacle: Obstacle | undefined;
  readonly #source: LookupSource;
  readonly #template: string;
  readonly #names: ComputedNames;
  readonly #reads = new Map<string, TemplateRead>();

  /** `known` is text that the reader has anyway, such as the template's source. */
  constructor(source: LookupSource, template: string, known: readonly string[]) {
    this.#source = source;
    this.#template = template;
    this.#names = new ComputedNames(known);
  }

  get reads(): TemplateRead[] {
    return [...this.#reads.values()];
  }

  isNamespaced(apiVersion: string, kind: string): boolean {
    return this.#watching(kind, () => this.#source.isNamespaced(apiVersion, kind));
  }

  read(query: LookupQuery, part: ReadPart): readonly JsonObject[] {
    const objects = this.#watching(query.kind, () => this.#source.read(query, part));
    const id = queryKeyOf(query) + partKeyOf(part);
    if (this.#reads.has(id)) return objects;
    const key = part.kind === 'dataKey' ? part.key : undefined;
    this.#reads.set(id, {
      template: this.#template,
      kind: query.kind,
      namespace: this.#names.shown(query.namespace),
      name: this.#names.shown(query.name),
      selector: this.#names.shown(query.selector) || undefined,
      key: key && this.#names.shown(key),
      found: objects.some((object) => key === undefined || valueAt(object, 'data', key) !== undefined),
    });
    this.#names.noteRead(query.kind, objects);
    return objects;
  }

  #watching<T>(kind: string, ask: () => T): T {
    try {
      return ask();
    } catch (error) {
      if (error instanceof LookupError && error.code !== 'unsupported') {
        const cause = error.code === 'refused' || hasStatus(error.cause, 403) ? 'forbidden' : 'unanswered';
        this.obstacle = { template: this.#template, kind: this.#names.shown(kind), cause };
      }
      throw error;
    }
  }
}
