import { jsonEqual, stringAt } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { rolloutStatusSchema } from '../../src/api/rollout-status.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';
import { creationOf, mayChangeShard, type Governor } from './gates.js';
import { GATED_WAVE } from './inputs.js';
import { isSet } from './model.js';
import { placementSteps } from './placement-steps.js';
import type { Recording, ReplicaVersion, Write } from './writes.js';

/** One write, one rollout that may have governed it, and the versions of all replicas before it. */
export interface Delivery {
  readonly recording: Recording;
  readonly before: readonly ReplicaVersion[];
  readonly write: Write;
  readonly rollout: Governor;
}

/** The statuses that one revision had, in order. */
function statusesOf({ rollouts }: Recording, uid: string, revision: number) {
  return rollouts
    .filter(({ object }) => versionOf(object).uid === uid)
    .map(({ object, step }) => ({ ...rolloutStatusSchema.parse(object.status ?? {}), step }))
    .filter((status) => status.revision === revision);
}

function approvalsOf({ recording: { timeline }, write, rollout }: Delivery) {
  return timeline
    .acts('wave approval', rollout.createdAt, write.step)
    .filter(({ rollout: name }) => name === rollout.name)
    .filter(({ step }) => creationOf(timeline, rollout.name, step) === rollout.createdAt);
}

/** An approval covers only what existed when its revision began. */
function isApprovedSince(delivery: Delivery, since: number): boolean {
  return approvalsOf(delivery).some(({ uid, revision, step }) => {
    const [first] = statusesOf(delivery.recording, uid, revision);
    return since <= Math.min(step, first?.step ?? step);
  });
}

/** The earlier versions on these clusters of each policy that the rollout may govern. */
function versionsOn({ recording, before, write, rollout }: Delivery, clusters: readonly string[]) {
  const members = recording.timeline
    .models(0, write.step)
    .flatMap(({ sets }) => sets.get(rollout.name)?.members ?? [rollout.name]);
  return before.filter(({ cluster, root }) => clusters.includes(cluster) && members.includes(root));
}

const hasFailed = ({ content, object }: ReplicaVersion): boolean =>
  content.hasError || stringAt(object, 'status', 'compliant') === 'NonCompliant';

const hasComplied = ({ object }: ReplicaVersion): boolean =>
  stringAt(object, 'status', 'compliant') === 'Compliant';

function isChangedByHand({ byHand }: Recording, { object }: ReplicaVersion): boolean {
  const { uid, resourceVersion } = versionOf(object);
  return byHand.has(uid) || byHand.has(resourceVersion);
}

/** The rollout and the revision under which the operator says that it wrote this version. */
function receiptOf({ object }: ReplicaVersion): { uid: string; revision: number } | undefined {
  const text = stringAt(object, 'metadata', 'annotations', ANNOTATIONS.receipt);
  if (!text) return undefined;
  const { rollout, revision }: { rollout: string; revision: number } = JSON.parse(text);
  return { uid: rollout, revision };
}

/** A wave that has a cluster which the revision does not change may owe no approval to one that joins it. */
function mayOweNothing(delivery: Delivery): boolean {
  const { write, rollout } = delivery;
  const versions = versionsOn(delivery, rollout.gated);
  const lastedIntoRollout = ({ cluster, root }: ReplicaVersion, index: number): boolean => {
    const next = versions.slice(index + 1).find((one) => one.cluster === cluster && one.root === root);
    return !next || next.step >= rollout.createdAt;
  };
  const isUnchanged = ({ root, content }: ReplicaVersion): boolean =>
    root === write.root
      ? content.revision === write.content.revision && content.value === write.content.value
      : isSet(rollout.name);
  return versions.some((one, index) => !one.isDeleted && isUnchanged(one) && lastedIntoRollout(one, index));
}

/** Whether this very operator had seen the cluster under the rollout before it can have left. */
function knowsWhatItLeftWith({ recording, before, write, rollout }: Delivery): boolean {
  const { timeline, rollouts, isSharded } = recording;
  const { root, cluster, step } = write;
  const [leftAt = Infinity] = placementSteps(timeline, root, cluster).placed.off;
  const wasThere = before.some(
    (one) => one.cluster === cluster && one.root === root && one.step < rollout.createdAt,
  );
  const wasAssessed = rollouts.some(({ object, step: seenAt }) => {
    const { fingerprint, observedPolicies } = rolloutStatusSchema.parse(object.status ?? {});
    const isOwn = versionOf(object).name === rollout.name && seenAt >= rollout.createdAt;
    return isOwn && seenAt < leftAt && !!fingerprint && !!observedPolicies?.some(({ name }) => name === root);
  });
  const mayHaveForgotten =
    timeline.acts('restart', rollout.createdAt, step).length > 0 ||
    (isSharded && mayChangeShard(timeline, root, step));
  const staysGoverned = timeline
    .models(rollout.createdAt, step)
    .every(
      ({ sets, rollouts: present }) =>
        rollout.name === root || (sets.get(rollout.name)?.members.includes(root) && !present.has(root)),
    );
  return wasThere && wasAssessed && staysGoverned && !mayHaveForgotten;
}

/** A cluster that returns with other content than it ever had begins a revision. */
function returnsChanged(delivery: Delivery): boolean {
  const { root, cluster, content } = delivery.write;
  const hadIt = delivery.before.some(
    (one) => one.cluster === cluster && one.root === root && one.content.spec === content.spec,
  );
  return !hadIt && knowsWhatItLeftWith(delivery);
}

function missingApproval(delivery: Delivery): string | undefined {
  const { write, rollout } = delivery;
  if (!rollout.gated.includes(write.cluster)) return undefined;
  // A cluster that is new to the rollout begins no revision, whatever its overrides are.
  const mayBeNew = (write.kind === 'create' || write.mayHaveLeft) && !returnsChanged(delivery);
  const since = mayBeNew ? write.sharedSince : write.contentSince;
  if (isApprovedSince(delivery, since) || (mayBeNew && mayOweNothing(delivery))) return undefined;
  return `the manual wave of ${rollout.name} had no approval for what #${since} wrote`;
}

/** A cluster of an earlier wave that was placed throughout must have had the change first, and have reported. */
function skippedCluster({ recording, before, write, rollout }: Delivery): string | undefined {
  const { canaries, gated } = rollout;
  if (canaries.includes(write.cluster)) return undefined;
  for (const cluster of gated.includes(write.cluster) ? canaries : [...canaries, ...gated]) {
    const own = before.filter((one) => one.cluster === cluster && one.root === write.root);
    const { off } = placementSteps(recording.timeline, write.root, cluster).placed;
    if (!own.some(({ step }) => step < write.sharedSince) || off.some((step) => step <= write.step)) continue;
    const subject = `${cluster}, of an earlier wave of ${rollout.name},`;
    if (!own.some(({ content }) => content.revision === write.content.revision))
      return `${subject} had not had that edit`;
    const receipt = receiptOf(write);
    const tookPart = receipt && own.some((one) => jsonEqual(receiptOf(one), receipt));
    // A replica that is repaired may get its receipt after its wave has passed.
    const mayHavePassed = own.some(
      (one) => hasComplied(one) || hasFailed(one) || isChangedByHand(recording, one),
    );
    if (tookPart && !mayHavePassed) return `${subject} had given no verdict`;
  }
  return undefined;
}

/** A manual wave in which a cluster waited holds the clusters after it, even once it is empty. */
function skippedWave(delivery: Delivery): string | undefined {
  const { recording, write, rollout } = delivery;
  const receipt = receiptOf(write);
  const isLast = ![...rollout.canaries, ...rollout.gated].includes(write.cluster);
  if (!receipt || !isLast || write.kind !== 'update') return undefined;
  const { uid, revision } = receipt;
  // A cluster that began to wait later may have come after this write was granted.
  const waves = statusesOf(recording, uid, revision).find((status) => status.waves)?.waves;
  if (!waves?.some(({ name, waiting }) => name === GATED_WAVE && waiting > 0)) return undefined;
  // A cluster that has failed or drifted can stop waiting without an approval.
  const mayHavePassed = versionsOn(delivery, rollout.gated).some(
    (one) => hasFailed(one) || isChangedByHand(recording, one),
  );
  if (mayHavePassed || approvalsOf(delivery).some((one) => one.revision === revision)) return undefined;
  return `a cluster had waited in the manual wave of ${rollout.name}, and revision ${revision} had no approval`;
}

/** The content may have passed under waves that the rollout had earlier. */
function wavesChanged({ recording: { timeline }, write, rollout }: Delivery): boolean {
  return timeline
    .models(Math.max(write.sharedSince, rollout.createdAt), write.step)
    .flatMap(({ rollouts }) => rollouts.get(rollout.name) ?? [])
    .some(({ canaries, gated }) => !jsonEqual([canaries, gated], [rollout.canaries, rollout.gated]));
}

/** Says why the rollout cannot have let the write through, or gives `undefined` if it may have. */
export function whyNotDelivered(delivery: Delivery): string | undefined {
  const { write, rollout } = delivery;
  if (rollout.paused) return `${rollout.name} was paused`;
  // A repair needs no turn, and neither does a cluster that an earlier revision has broken.
  if (write.kind === 'repair' || versionsOn(delivery, [write.cluster]).some(hasFailed)) return undefined;
  if (wavesChanged(delivery)) return undefined;
  return missingApproval(delivery) ?? skippedCluster(delivery) ?? skippedWave(delivery);
}
