import { LRUCache } from 'lru-cache';
import type { RootContent } from '../../placement/plan.js';
import { finishInPieces, type Schedule } from '../../runtime/resumable.js';
import type { TemplateOptions } from '../../templates/environment.js';
import { STEPS_PER_MS } from '../../templates/limits.js';
import { PolicyBudget } from '../../templates/policy-budget.js';
import { compilePolicyInPieces, type CompiledPolicy } from './compiled-policy.js';

const LARGE_BYTES = 1024 * 1024;
const MAX_LARGE_BYTES = 96 * 1024 * 1024;
/** An estimate of the syntax tree that a step of compiling leaves in memory. */
const BYTES_PER_STEP = 4;

/** Keeps each root version in its compiled form. Of the large ones, it keeps those that were used last. */
export class CompiledPolicyCache {
  readonly #options: TemplateOptions;
  readonly #small = new WeakMap<RootContent, CompiledPolicy>();
  readonly #large = new LRUCache<RootContent, CompiledPolicy>({ maxSize: MAX_LARGE_BYTES });

  constructor(options: TemplateOptions) {
    this.#options = options;
  }

  async get(
    content: RootContent,
    schedule: Schedule,
    onCost: (costMs: number) => void,
  ): Promise<CompiledPolicy> {
    const known = this.#small.get(content) ?? this.#large.get(content);
    if (known) return known;
    const budget = new PolicyBudget();
    const charged: Schedule = (run) =>
      schedule(() => {
        const before = budget.used.steps;
        const piece = run();
        onCost((budget.used.steps - before) / STEPS_PER_MS);
        return piece;
      });
    const work = compilePolicyInPieces(content.root, content.setMembers, this.#options, budget);
    const compiledPolicy = await finishInPieces(work, charged);
    const { steps, memoryBytes } = budget.used;
    const size = Math.min(Math.ceil(memoryBytes + steps * BYTES_PER_STEP), MAX_LARGE_BYTES);
    if (size < LARGE_BYTES || budget.errorMessage !== undefined) this.#small.set(content, compiledPolicy);
    else this.#large.set(content, compiledPolicy, { size });
    return compiledPolicy;
  }

  /** The version has been replaced or removed. */
  forget(content: RootContent): void {
    this.#large.delete(content);
  }
}
