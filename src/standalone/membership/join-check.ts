import { UserError } from '../../api/errors.js';
import type { StringMap } from '../../api/object.js';
import { cellsProblem, nameProblem, type SyncTarget } from '../../api/sync-target.js';
import type { KubeClient } from '../../kube/client.js';
import { sleep, systemClock } from '../../runtime/clock.js';
import { namesOf } from '../sync-target/duplicates.js';
import { readIdentity } from '../sync-target/identity.js';
import { otherNamesOf, type JoinedCluster } from './targets.js';

/** A server that has only just started makes `kube-system` a moment after it begins to answer. */
const ID_ATTEMPTS = 10;
const ID_RETRY_MS = 200;

interface JoinRequest {
  readonly name: string;
  readonly id: string | undefined;
  readonly allowDuplicate?: boolean;
  readonly onlyIfNew?: boolean;
}

export interface JoinPlan {
  /** The SyncTarget that has the name already. */
  readonly known: SyncTarget | undefined;
  /** Whether that stood for another cluster. */
  readonly replacesMember: boolean;
  readonly notes: readonly string[];
}

export function joinProblem(name: string, operatorNamespace: string, labels: StringMap): string | undefined {
  if (name === operatorNamespace) return `${name} is the operator's namespace. Choose another name.`;
  return nameProblem(name) ?? cellsProblem(labels);
}

/** `undefined` if the member will not say. */
export async function readMemberId(member: KubeClient, signal: AbortSignal): Promise<string | undefined> {
  for (let attempts = 1; ; attempts++) {
    const identity = await readIdentity(member, { signal });
    if (identity.kind === 'known') return identity.id;
    if (attempts === ID_ATTEMPTS) return undefined;
    await sleep(systemClock, ID_RETRY_MS, signal);
  }
}

/** Throws for a join that must not happen. A name may always join the cluster that it has again. */
export function planJoin(request: JoinRequest, joined: readonly JoinedCluster[]): JoinPlan {
  const { name, id, allowDuplicate, onlyIfNew } = request;
  const own = joined.find(({ target }) => target.name === name);
  if (own && onlyIfNew) throw new UserError(`A cluster named ${name} has joined meanwhile.`);
  if (id === undefined) {
    if (allowDuplicate) return { known: own?.target, replacesMember: false, notes: [] };
    throw new UserError(
      "Cannot read the member's namespace kube-system, whose uid tells whether the cluster has joined already. Use an administrator's kubeconfig, or pass --allow-duplicate.",
    );
  }
  const others = otherNamesOf(joined, id, name);
  if (others.length > 0 && own?.id !== id && !allowDuplicate)
    throw new UserError(
      `This cluster has already joined as ${namesOf(others)}: its namespace kube-system has the uid ${id}. As ${name} too, it would get the policies and Secrets of both names. Check the member's kubeconfig and context, or pass --allow-duplicate.`,
    );
  const replacesMember = own?.id !== undefined && own.id !== id;
  const notes = [
    replacesMember &&
      `${name} was another cluster before. That one keeps what it has, and this one gets the policies.`,
    others.length > 0 &&
      `This cluster has also joined as ${namesOf(others)}, and gets the policies of each name.`,
  ];
  return { known: own?.target, replacesMember, notes: notes.filter((note) => note !== false) };
}
