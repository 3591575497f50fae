import { UserError } from '../../api/errors.js';
import { encodeJson } from '../../api/json-codec.js';
import type { JsonObject } from '../../api/json.js';
import type { Manifest } from '../source/manifests/manifest.js';
import { entryOf, keepingContainers, type Entry } from './entries.js';
import { noteOn, type Note } from './notes.js';
import type { WrapOptions } from './options.js';
import { placing } from './placement.js';
import { groupsOf, policyOf } from './policies.js';
import { prepare } from './prepare.js';

export interface Wrapped {
  /** They alone hold secret values, and are applied first. */
  readonly hubSecrets: readonly JsonObject[];
  /** The policies and what places them, in the order in which to apply them. */
  readonly objects: readonly JsonObject[];
  readonly notes: readonly Note[];
}

/** Under `musthave` a changed argument joins the old one, which few would expect. */
function hasArguments({ object }: Entry): boolean {
  return /"(?:args|command)":\[/.test(encodeJson(object));
}

/** All that a hub needs to put the manifests on the selected clusters. The same input gives the same result. */
export function wrap(manifests: readonly Manifest[], options: WrapOptions): Wrapped {
  const { objects, notes } = prepare(manifests, options.targetNamespace);
  if (objects.length === 0) throw new UserError('There is nothing to wrap: the input holds only hooks.');
  const entries = keepingContainers(objects.map((input) => entryOf(input, options)));
  const groups = groupsOf(entries, options);
  const names = groups.map(({ name }) => name);
  const titlesOf = (test: (entry: Entry) => boolean): string[] =>
    entries.filter(test).map(({ title }) => title);
  return {
    hubSecrets: entries.flatMap(({ hubSecrets }) => hubSecrets),
    objects: [...groups.map((group) => policyOf(group, options)), ...placing(names, options)],
    notes: [
      ...notes,
      ...noteOn('mergedArguments', options.complianceType === 'musthave' ? titlesOf(hasArguments) : []),
      ...noteOn(
        'serverSide',
        titlesOf(({ needsServerSide }) => needsServerSide),
      ),
      ...noteOn('policies', names.join() === options.name ? [] : names),
    ],
  };
}
