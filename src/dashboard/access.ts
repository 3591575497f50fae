import { nameFromKey } from '../api/object.js';

/** The objects of one kind that may be read. */
export type Names = ReadonlySet<string> | 'all';

/** What RBAC lets one viewer `get`. */
export interface Access {
  readonly user: string;
  readonly clusters: Names;
  /** By namespace. One that is absent was not asked about, and is hidden. */
  readonly policies: ReadonlyMap<string, Names> | 'all';
}

export function includes(names: Names | undefined, name: string): boolean {
  return names === 'all' || names?.has(name) === true;
}

export function seesPolicy({ policies }: Access, key: string): boolean {
  const { namespace, name } = nameFromKey(key);
  return policies === 'all' || includes(policies.get(namespace), name);
}
