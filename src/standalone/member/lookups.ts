import { messageOf } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { metadataOf, withoutBookkeeping } from '../../api/object.js';
import type { ServedResource } from '../../kube/discovery.js';
import { isNotFound, hasStatus } from '../../kube/errors.js';
import { matchesLabels, parseLabelSelector } from '../../kube/label-selector.js';
import {
  LookupError,
  RenderSuspended,
  type LookupQuery,
  type LookupSource,
} from '../../templates/environment.js';
import { isTransient, notServed } from '../../templates/resolvers/failures.js';
import { queryKeyOf } from '../../templates/resolvers/lookup.js';
import type { Member, MemberReader } from '../providers/provider.js';

/** Unlike on the hub, it is the policy's violation: the member may never serve the kind. */
function missingKind(): LookupError {
  return new LookupError('unsupported', notServed().message);
}

/** A 401 is about the credential and not the query, so it counts as an outage. */
function lookupErrorOf(error: unknown): LookupError {
  if (isNotFound(error)) return missingKind();
  if (hasStatus(error, 403)) return new LookupError('refused', messageOf(error), { cause: error });
  const code = isTransient(error) || hasStatus(error, 401) ? 'transient' : 'unsupported';
  return new LookupError(code, messageOf(error), { cause: error });
}

/** Asks each question once, and suspends the render until its answer or failure is there. */
class Answers<T> {
  readonly #byKey = new Map<string, { readonly value: T } | LookupError | RenderSuspended>();

  get(key: string, ask: () => Promise<T>): T {
    const answer = this.#byKey.get(key) ?? this.#await(key, ask());
    if (answer instanceof Error) throw answer;
    return answer.value;
  }

  #await(key: string, asked: Promise<T>): RenderSuspended {
    const waiting = new RenderSuspended(
      asked.then(
        (value) => this.#byKey.set(key, { value }),
        (error: unknown) => this.#byKey.set(key, lookupErrorOf(error)),
      ),
    );
    this.#byKey.set(key, waiting);
    return waiting;
  }
}

async function find(
  reader: MemberReader,
  resource: ServedResource,
  { namespace, name, selector }: LookupQuery,
): Promise<readonly JsonObject[]> {
  if (name !== '' && (namespace !== '' || !resource.namespaced)) {
    const object = await reader.get(resource, { namespace, name });
    return object ? [withoutBookkeeping(object)] : [];
  }
  const requirements = parseLabelSelector(selector);
  const matches = (object: JsonObject): boolean => {
    const metadata = metadataOf(object);
    return (name === '' || metadata.name === name) && matchesLabels(requirements, metadata.labels);
  };
  return (await reader.list(resource, namespace)).filter(matches).map(withoutBookkeeping);
}

/** A member as its templates see it. It remembers every answer, so make one for each evaluation. */
export function lookupsThrough(member: Member, reader: MemberReader): LookupSource {
  const kinds = new Answers<ServedResource | undefined>();
  const objects = new Answers<readonly JsonObject[]>();
  const resourceOf = (apiVersion: string, kind: string): ServedResource => {
    const resource = kinds.get(JSON.stringify([apiVersion, kind]), () => member.resourceOf(apiVersion, kind));
    if (!resource) throw missingKind();
    return resource;
  };
  return {
    isNamespaced: (apiVersion, kind) => resourceOf(apiVersion, kind).namespaced,
    read(query) {
      const resource = resourceOf(query.apiVersion, query.kind);
      return objects.get(queryKeyOf(query), () => find(reader, resource, query));
    },
  };
}
