import { mebibytes } from '../api/json-size.js';

const MIB = 1024 * 1024;

/** What compiling or rendering one definition has taken. It does not depend on what was cached. */
export interface Usage {
  readonly steps?: number;
  /** Of key generation and password hashing. */
  readonly costlyWork?: number;
  readonly outputBytes?: number;
  /** Of what is kept: compiled text, or a result with its secrets or its error message. */
  readonly memoryBytes?: number;
}

const POLICY_LIMITS = [
  { measure: 'steps', limit: 20_000_000, describe: (limit) => `${limit} steps` },
  {
    measure: 'costlyWork',
    limit: 20_000,
    describe: (limit) => `${limit} units of key generation and password hashing`,
  },
  { measure: 'outputBytes', limit: 6 * MIB, describe: (limit) => `${mebibytes(limit)} of output` },
  { measure: 'memoryBytes', limit: 16 * MIB, describe: (limit) => `${mebibytes(limit)} of memory` },
] as const satisfies readonly { measure: keyof Usage; limit: number; describe: (limit: number) => string }[];

/**
 * What all the definitions of one policy have used, to compile or to render for one cluster. It is checked
 * after each definition, whose own limits bound how far it can be passed.
 */
export class PolicyBudget {
  readonly #used: Record<keyof Usage, number> = { steps: 0, costlyWork: 0, outputBytes: 0, memoryBytes: 0 };

  get used(): Required<Usage> {
    return this.#used;
  }

  /** The message that names the limit, once one has been passed. */
  get errorMessage(): string | undefined {
    const passed = POLICY_LIMITS.find(({ measure, limit }) => this.#used[measure] > limit);
    return passed && `template limit exceeded: more than ${passed.describe(passed.limit)} in one policy`;
  }

  charge(usage: Usage): void {
    for (const { measure } of POLICY_LIMITS) this.#used[measure] += usage[measure] ?? 0;
  }
}
