import { dependencySetKeys } from '../../api/dependencies.js';
import { messageOf, UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf, versionOf, type ObjectName } from '../../api/object.js';
import type { Policy } from '../../api/policy.js';
import { POLICIES, POLICY_SETS, type Resource } from '../../api/resources.js';
import type { Files } from './files.js';

/** The hub's objects that cannot be read, and the policies of which nothing can be foreseen for that reason. */
export class SetAside {
  readonly #files: Files;
  readonly #note: (text: string) => void;
  readonly #policies = new Set<string>();
  /** The cause for each set, and for each namespace with an object that takes part in placing. */
  readonly #sets = new Map<string, string>();
  readonly #namespaces = new Map<string, string>();

  constructor(files: Files, note: (text: string) => void) {
    this.#files = files;
    this.#note = note;
  }

  has(policy: ObjectName): boolean {
    return this.#policies.has(keyOf(policy)) || this.#namespaces.has(policy.namespace);
  }

  /** Those that can be read. It throws for one that is in the files, or that all namespaces share. */
  parse<T>(resource: Resource, objects: readonly JsonObject[], parser: (object: JsonObject) => T): T[] {
    return objects.flatMap((object) => {
      const name = versionOf(object);
      if (!resource.namespaced || this.#files.has(resource, name))
        return [this.#files.parse(resource, object, parser)];
      try {
        return [parser(object)];
      } catch (error) {
        this.#add(resource, name, messageOf(error));
        return [];
      }
    });
  }

  /** Leaves out the roots that need an unreadable object. It throws for one that is in the files. */
  foreseeable(roots: readonly Policy[]): Policy[] {
    return roots.filter((root) => {
      const causes = dependencySetKeys(root).flatMap((key) => this.#sets.get(key) ?? []);
      const cause = this.#namespaces.get(root.namespace) ?? causes[0];
      if (cause === undefined) return true;
      if (this.#files.has(POLICIES, root))
        throw new UserError(`${keyOf(root)} cannot be previewed: ${cause}`);
      if (!this.has(root)) this.#note(`the Policy ${keyOf(root)} is left out, because ${cause}`);
      this.#policies.add(keyOf(root));
      return false;
    });
  }

  #add(resource: Resource, name: ObjectName, errorMessage: string): void {
    const lead = `the ${resource.kind} ${keyOf(name)} cannot be read`;
    if (resource === POLICIES) {
      this.#policies.add(keyOf(name));
      this.#note(`${lead}, so it and its replicas are left out: ${errorMessage}`);
      return;
    }
    if (resource === POLICY_SETS) this.#sets.set(keyOf(name), `${lead}: ${errorMessage}`);
    this.#namespaces.set(name.namespace, `${lead}: ${errorMessage}`);
    this.#note(`${lead}, so the policies of its namespace are left out: ${errorMessage}`);
  }
}
