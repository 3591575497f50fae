import { formatTime } from '../../api/time.js';
import type { PolicyFacts } from './facts.js';

/** What the overrides that are in force do to the clusters that one policy is placed on. */
export interface OverrideTally {
  readonly exempt: number;
  /** An exempt cluster is not patched, and neither is one that an unusable override picks. */
  readonly patched: number;
  /** Of the exemptions that cover a cluster. Absent where none of them expires. */
  readonly nextExemptionExpiry?: { readonly override: string; readonly at: string };
}

/** `undefined` where the caller may not read all that it depends on. */
export function tallyOverrides(routing: PolicyFacts['routing']): OverrideTally | undefined {
  if (routing === 'forbidden' || routing.overridesHidden) return undefined;
  const { targets, overrides = [] } = routing.placement;
  const exempt = [...overrides].filter(([cluster]) => !targets.has(cluster));
  const patched = [...targets.values()].filter(({ patchings }) =>
    patchings?.every(({ fault }) => fault === undefined),
  );
  const [next] = [...new Set(exempt.flatMap(([, exemptions]) => exemptions))]
    .flatMap(({ name, expiresAt }) => (expiresAt === undefined ? [] : [{ name, expiresAt }]))
    .sort((left, right) => left.expiresAt - right.expiresAt);
  return {
    exempt: exempt.length,
    patched: patched.length,
    ...(next && { nextExemptionExpiry: { override: next.name, at: formatTime(next.expiresAt) } }),
  };
}
