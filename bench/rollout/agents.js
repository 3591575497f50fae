import { POLICIES } from '../../dist/api/resources.js';
import { formatTime } from '../../dist/api/time.js';
import { setStatus, writeEach } from '../fleet/writes.js';

/** Writes one new report on each replica, as a cluster's agent does. */
export function report(client, replicas, message) {
  const [compliant] = message.split(';');
  return writeEach(replicas, (replica) => {
    const now = Date.now();
    const eventName = `${replica.name}.${(BigInt(now) * 1_000_000n).toString(16)}`;
    const history = [{ eventName, lastTimestamp: formatTime(now), message }];
    const details = [{ templateMeta: { name: replica.root.metadata.name }, compliant, history }];
    return setStatus(client, POLICIES, replica, { compliant, details });
  });
}
