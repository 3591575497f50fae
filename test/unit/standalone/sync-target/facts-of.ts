import type { JsonObject } from '../../../../src/api/json.js';
import { FactsTally } from '../../../../src/standalone/sync-target/facts.js';

export function factsOf(version: string, nodes: JsonObject[], claims: JsonObject[], systemUid?: string) {
  const tally = new FactsTally();
  for (const node of nodes) tally.addNode(node);
  for (const claim of claims) tally.addClaim(claim);
  return tally.facts(version, systemUid);
}
