import {
  parseBinding,
  parseDecided,
  referenceKey,
  type Decided,
  type PlacementBinding,
} from '../../../src/api/placement.js';
import type { MatrixSource } from '../../../src/dashboard/fleet/source.js';
import { Store } from '../../../src/runtime/cache/store.js';
import { binding, ruleRef, ruleStatus } from '../../support/objects.js';

/** The caches of a hub on which one PlacementRule puts these policies on these clusters. */
export function placingEverywhere(
  namespace: string,
  policies: readonly string[],
  clusters: readonly string[],
): Pick<MatrixSource, 'bindings' | 'rules' | 'placements' | 'decisions'> {
  const metadata = { namespace, name: 'all', uid: 'u', resourceVersion: '1' };
  const bindings = new Store<PlacementBinding, 'subject' | 'placement'>({
    subject: ({ subjects }) => subjects.map((subject) => referenceKey(namespace, subject)),
    placement: () => [],
  });
  const rules = new Store<Decided>();
  bindings.set(
    parseBinding({ ...binding('all', 'all', policies).body, placementRef: ruleRef('all'), metadata }),
  );
  rules.set(parseDecided({ metadata, status: ruleStatus(clusters) }));
  return {
    bindings: { store: bindings },
    rules: { store: rules },
    placements: { store: new Store() },
    decisions: { store: new Store({ placement: () => [] }) },
  };
}
