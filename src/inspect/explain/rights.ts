import type { JsonObject } from '../../api/json.js';
import { compareText, type ObjectName } from '../../api/object.js';
import { replicaNameOf } from '../../api/policy.js';
import { groupOf, POLICIES, type Resource } from '../../api/resources.js';
import { hasStatus } from '../../kube/errors.js';
import type { Filter, ObjectSource } from '../source/object-source.js';
import type { Right } from './explanation.js';

/** The name that kubectl takes for the resource, which no other group's resource can share. */
export function qualifiedNameOf(resource: Resource): string {
  return [resource.plural, groupOf(resource)].filter(Boolean).join('.');
}

export function rightTo(resource: Resource, { namespace, name }: Filter): Right {
  return {
    verb: name ? 'get' : 'list',
    resource: qualifiedNameOf(resource),
    ...(resource.namespaced && namespace && { namespace }),
    ...(name && { name }),
  };
}

export function rightToReplica(root: ObjectName, cluster: string): Right {
  return rightTo(POLICIES, { namespace: cluster, name: replicaNameOf(root) });
}

/** Notes which reads the hub refuses. A template's lookups must not go through it, since their names may be secret. */
export class RefusalRecorder implements ObjectSource {
  readonly resourceOf: ObjectSource['resourceOf'];
  readonly #source: ObjectSource;
  readonly #refusals: Promise<Right | undefined>[] = [];

  constructor(source: ObjectSource) {
    this.#source = source;
    this.resourceOf = source.resourceOf;
  }

  find(resource: Resource, filter: Filter): Promise<readonly JsonObject[]> {
    const found = this.#source.find(resource, filter);
    this.#refusals.push(
      found.then(
        () => undefined,
        (error: unknown) => (hasStatus(error, 403) ? rightTo(resource, filter) : undefined),
      ),
    );
    return found;
  }

  /** It waits for every read so far, because a reader gives up on a group of them at the first refusal. */
  async missingRights(): Promise<Right[]> {
    const refused = (await Promise.all(this.#refusals)).filter((right) => right !== undefined);
    const distinct = new Map(refused.map((right) => [JSON.stringify(right), right]));
    return [...distinct].sort(([left], [right]) => compareText(left, right)).map(([, right]) => right);
  }
}
