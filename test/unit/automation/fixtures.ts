import { parseAutomation, type PolicyAutomation } from '../../../src/api/automation.js';
import type { JsonObject } from '../../../src/api/json.js';

export function automationWith(
  spec: JsonObject = {},
  metadata: JsonObject = {},
  clustersWithEvent?: JsonObject,
): PolicyAutomation {
  return parseAutomation({
    metadata: {
      namespace: 'ns',
      name: 'fix.it',
      uid: 'u1',
      resourceVersion: '7',
      generation: 2,
      ...metadata,
    },
    spec: { policyRef: 'p', mode: 'everyEvent', automationDef: { name: 'ticket', secret: 'tower' }, ...spec },
    status: { clustersWithEvent },
  });
}
