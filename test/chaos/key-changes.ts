import { SECRETS } from '../../src/api/resources.js';
import { ANNOTATIONS, KEY_SECRET_NAME } from '../../src/api/well-known.js';
import type { Inputs } from './inputs.js';

export const OVERDUE = '2020-01-01T00:00:00Z';

/** Both changes resolve to `undefined` if the cluster has no key. */
export function makeKeyOverdue(inputs: Inputs, cluster: string): Promise<string | undefined> {
  return inputs.modify(SECRETS, KEY_SECRET_NAME, cluster, async () => {
    const step = inputs.ledger.timeline.act({ kind: 'key rotation', cluster });
    const patch = { metadata: { annotations: { [ANNOTATIONS.lastRotated]: OVERDUE } } };
    await inputs.scene.patch(SECRETS, KEY_SECRET_NAME, patch, cluster);
    return `#${step} ${cluster}`;
  });
}

export function deleteKey(inputs: Inputs, cluster: string): Promise<string | undefined> {
  return inputs.modify(SECRETS, KEY_SECRET_NAME, cluster, async () => {
    const step = inputs.ledger.timeline.act({ kind: 'key deletion', cluster });
    await inputs.scene.delete(SECRETS, KEY_SECRET_NAME, cluster);
    return `#${step} ${cluster}`;
  });
}
