import { afterAll, beforeAll } from 'vitest';
import type { JsonObject } from '../../src/api/json.js';
import { systemClock } from '../../src/runtime/clock.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { MemberCache } from '../../src/standalone/member-cache/member-cache.js';
import { configurationPolicyProvider } from '../../src/standalone/providers/configuration-policy/provider.js';
import type {
  Evaluation,
  Member,
  OwnedObject,
  Provider,
  Verdict,
} from '../../src/standalone/providers/provider.js';
import { borrowMember } from './shared-servers.js';

const log = createLogger({ level: 'silent', encoder: 'json' });
const provider = configurationPolicyProvider({ denylist: [] });
const { signal } = new AbortController();
export const changed = new Set<string>();
export let server: Hub;
let cache: MemberCache;
let policies = 0;

/** Starts a member for the tests of one file. */
export function useMember(): void {
  beforeAll(async () => {
    server = await borrowMember();
    const runtime = { clock: systemClock, log, metrics: new Metrics() };
    cache = new MemberCache({ runtime, client: server.client, onChange: (reader) => changed.add(reader) });
  });
  afterAll(async () => {
    await cache?.stop();
    await server?.stop();
  });
}

type Overrides = Partial<Evaluation> & { by?: Provider; through?: (member: Member) => Partial<Member> };

/** Keeps what the syncer would between evaluations. */
export class Subject {
  readonly name = `policy-${policies++}`;
  generation = 1;
  state?: JsonObject;
  owned: readonly OwnedObject[] = [];
  /** Every object that an evaluation has given up. */
  readonly released: OwnedObject[] = [];
  againAfterMs?: number;
  verdict?: Verdict;

  constructor(
    public spec: JsonObject,
    readonly annotations: JsonObject = {},
  ) {}

  edit(change: JsonObject): this {
    this.spec = { ...this.spec, ...change };
    this.generation++;
    return this;
  }

  async run({ through, by = provider, ...overrides }: Overrides = {}): Promise<string[]> {
    const { name, annotations, spec, generation, state } = this;
    const member = cache.track(name, signal);
    const remember: Evaluation['remember'] = (progress) => {
      this.state = progress.state ?? this.state;
      this.owned = progress.owned ?? this.owned;
    };
    const verdict = await by
      .evaluate({
        cluster: 'east',
        replica: 'policies.p',
        generation,
        state,
        keys: [],
        now: Date.now(),
        log,
        signal,
        remember,
        definition: {
          apiVersion: 'policy.open-cluster-management.io/v1',
          kind: 'ConfigurationPolicy',
          metadata: { name, annotations },
          spec,
        },
        member: { ...member, ...through?.(member) },
        isCurrent: async () => true,
        ...overrides,
      })
      .finally(() => member.commit());
    remember((this.verdict = verdict));
    this.released.push(...(verdict.released ?? []));
    this.againAfterMs = verdict.againAfterMs;
    return verdict.reports.map(({ message }) => message);
  }
}

export const ENFORCE = { remediationAction: 'enforce' };
export const ok = (text: string) => `Compliant; notification - ${text}`;
export const bad = (text: string) => `NonCompliant; violation - ${text}`;
export const entry = (complianceType: string, objectDefinition: JsonObject, more: JsonObject = {}) => ({
  complianceType,
  objectDefinition,
  ...more,
});
export const listing = (...entries: JsonObject[]) => ({ 'object-templates': entries });
