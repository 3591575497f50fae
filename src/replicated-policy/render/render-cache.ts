import { isValidKey } from '../../encryption/cipher.js';
import type { KeyCache } from '../../encryption/key-cache.js';
import type { RootContent } from '../../placement/plan.js';
import { sameTarget, type ClusterTarget } from '../../placement/targets.js';
import type { WantedReplica } from '../gate-contract.js';
import { RenderMemory } from './render-memory.js';
import type { Previous, Render, Renderer, RenderRequest } from './renderer.js';

interface Inputs {
  readonly content: RootContent;
  readonly target: ClusterTarget;
}

type Entry =
  | { readonly kind: 'running' | 'stale'; readonly previous: Previous | undefined }
  | (Inputs & { readonly kind: 'rendered'; readonly render: Render })
  /** The render has been dropped, and is made again when it is needed. */
  | (Inputs & { readonly kind: 'released'; readonly previous?: Previous });

function previousOf(entry: Entry | undefined): Previous | undefined {
  if (entry?.kind !== 'rendered') return entry?.previous;
  const { render } = entry;
  return render.origin && { origin: render.origin, render };
}

/** Keeps each wanted replica's render until one of its inputs changes. A cluster's key is not among those. */
export class RenderCache {
  readonly #renderer: Pick<Renderer, 'render' | 'forget'>;
  readonly #keys: Pick<KeyCache, 'of'>;
  readonly #entries = new Map<string, Entry>();
  readonly #memory = new RenderMemory();

  constructor(renderer: Pick<Renderer, 'render' | 'forget'>, keys: Pick<KeyCache, 'of'>) {
    this.#renderer = renderer;
    this.#keys = keys;
  }

  get footprint(): number {
    return this.#entries.size;
  }

  keys(): string[] {
    return [...this.#entries.keys()];
  }

  knows(replicaKey: string): boolean {
    return this.#entries.has(replicaKey);
  }

  /** Whether the last render was of this content and target, and nothing that it read has changed since. */
  isCurrent({ key, content, target }: WantedReplica): boolean {
    const entry = this.#entries.get(key);
    if (entry?.kind !== 'rendered' && entry?.kind !== 'released') return false;
    return entry.content === content && sameTarget(entry.target, target);
  }

  async get(request: RenderRequest): Promise<Render> {
    const { key, cluster, content, target } = request.wanted;
    const [entry, isCurrent] = [this.#entries.get(key), this.isCurrent(request.wanted)];
    if (isCurrent && entry?.kind === 'rendered' && this.#canReencrypt(entry.render, cluster))
      return entry.render;
    const previous = previousOf(entry);
    this.#entries.set(key, { kind: 'running', previous });
    const render = await this.#renderer.render(request, previous, isCurrent && entry?.kind === 'released');
    const isStale = this.#entries.get(key)?.kind === 'stale';
    this.#entries.set(key, { kind: 'rendered', content, target, render });
    if (isStale) this.invalidate(key);
    return render;
  }

  /** Something that the replica's templates read has changed. */
  invalidate(replicaKey: string): void {
    const entry = this.#entries.get(replicaKey);
    if (entry) this.#entries.set(replicaKey, { kind: 'stale', previous: previousOf(entry) });
  }

  /** The replica is stored as it was rendered. If its inputs determine it, it need not stay in memory. */
  release(replicaKey: string): void {
    const entry = this.#entries.get(replicaKey);
    if (entry?.kind === 'rendered' && !entry.render.origin && entry.render.key === undefined)
      this.#entries.set(replicaKey, { kind: 'released', content: entry.content, target: entry.target });
  }

  /** To be called after each pass. A render that is dropped comes back as it does after a restart. */
  keepIfItFits({ key, content }: WantedReplica): void {
    const entry = this.#entries.get(key);
    const render = entry?.kind === 'rendered' ? entry.render : entry?.previous?.render;
    if (!entry || !render) {
      this.#memory.release(key);
    } else if (!this.#memory.charge(key, render, content)) {
      const previous = render.origin && { origin: render.origin };
      this.#entries.set(
        key,
        entry.kind === 'rendered'
          ? { kind: 'released', content: entry.content, target: entry.target, previous }
          : { ...entry, previous },
      );
    }
  }

  forget(replicaKey: string): void {
    this.#memory.release(replicaKey);
    this.#entries.delete(replicaKey);
    this.#renderer.forget(replicaKey);
  }

  /** An invalid key is a template error, so a change to or from one takes a render. */
  #canReencrypt({ key }: Render, cluster: string): boolean {
    const current = this.#keys.of(cluster)?.key;
    if (key === undefined || current === undefined || key === current) return true;
    return [key, current].every((one) => isValidKey(Buffer.from(one, 'base64')));
  }
}
