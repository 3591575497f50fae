import type { Decimal } from 'decimal.js';
import { CLUSTER_ID_CLAIM, VERSION_CLAIM } from '../../api/cluster-claims.js';
import { objectAt, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { compareText, parseWith } from '../../api/object.js';
import { parseQuantity } from '../../api/quantity.js';
import { claimSchema, factsSchema, MAX_RESOURCE_NAMES, type Claim, type Facts } from './observation.js';

const SPOKE_ONLY_LABEL = 'open-cluster-management.io/spoke-only';
const FIRST_CLAIMS: readonly string[] = [
  CLUSTER_ID_CLAIM,
  VERSION_CLAIM,
  'platform.open-cluster-management.io',
  'product.open-cluster-management.io',
];
const MAX_OTHER_CLAIMS = 20;

function formatAmount(name: string, amount: Decimal): string {
  if (!amount.isInteger()) return `${amount.times(1000).ceil().toFixed()}m`;
  const inKibibytes =
    /^(memory|ephemeral-storage|hugepages-.*)$/.test(name) && amount.gt(0) && amount.mod(1024).isZero();
  return inKibibytes ? `${amount.div(1024).toFixed()}Ki` : amount.toFixed();
}

function addAmounts(sums: Map<string, Decimal>, quantities: JsonObject = {}): void {
  for (const [name, quantity] of Object.entries(quantities)) {
    const amount = typeof quantity === 'string' ? parseQuantity(quantity) : undefined;
    if (amount) sums.set(name, amount.plus(sums.get(name) ?? 0));
    if (sums.size > MAX_RESOURCE_NAMES)
      throw new Error(
        `the member's nodes have more than the limit of ${MAX_RESOURCE_NAMES} kinds of resource`,
      );
  }
}

function formatAmounts(sums: ReadonlyMap<string, Decimal>): Record<string, string> {
  return Object.fromEntries([...sums].map(([name, amount]) => [name, formatAmount(name, amount)]));
}

/** The claims that are reported, in their order. Of the first few, the earlier of two with one name wins. */
function reportedOf(claims: readonly Claim[]): Claim[] {
  const others = claims.filter(({ name }) => !FIRST_CLAIMS.includes(name));
  return [
    ...FIRST_CLAIMS.flatMap((first) => claims.find(({ name }) => name === first) ?? []),
    ...others.sort((left, right) => compareText(left.name, right.name)).slice(0, MAX_OTHER_CLAIMS),
  ];
}

/** Takes a member's nodes and ClusterClaims one at a time, and keeps no more of them than it will report. */
export class FactsTally {
  readonly #capacity = new Map<string, Decimal>();
  readonly #allocatable = new Map<string, Decimal>();
  #claims: readonly Claim[] = [];
  #hasClaimObjects = false;

  addNode(node: JsonObject): void {
    addAmounts(this.#capacity, objectAt(node, 'status', 'capacity'));
    if (valueAt(node, 'spec', 'unschedulable') !== true)
      addAmounts(this.#allocatable, objectAt(node, 'status', 'allocatable'));
  }

  addClaim(object: JsonObject): void {
    this.#hasClaimObjects = true;
    if (valueAt(object, 'metadata', 'labels', SPOKE_ONLY_LABEL) !== undefined) return;
    const stated = { name: stringAt(object, 'metadata', 'name'), value: stringAt(object, 'spec', 'value') };
    const claim = claimSchema.safeParse(stated).data;
    if (claim) this.#claims = reportedOf([...this.#claims, claim]);
  }

  /**
   * `systemUid` is the uid of the namespace `kube-system`, which by convention identifies a cluster. A ClusterClaim
   * takes the place of a claim that would be supplied.
   */
  facts(version: string, systemUid?: string): Facts {
    const supplied = [
      { name: CLUSTER_ID_CLAIM, value: systemUid },
      { name: VERSION_CLAIM, value: version },
    ].flatMap((claim) => claimSchema.safeParse(claim).data ?? []);
    const facts = {
      version,
      capacity: formatAmounts(this.#capacity),
      allocatable: formatAmounts(this.#allocatable),
      claims: reportedOf([...this.#claims, ...supplied]),
      hasClaimObjects: this.#hasClaimObjects,
    };
    return parseWith(factsSchema, facts, "the member's description");
  }
}
