import type { MaintenanceWindow } from '../../api/maintenance-window.js';
import type { ObjectName, ObjectVersion } from '../../api/object.js';
import type { PolicyOverride } from '../../api/override.js';
import type { Decided, PlacementBinding, PlacementDecision } from '../../api/placement.js';
import type { PolicySet } from '../../api/policy-set.js';
import type { RolloutRequirement } from '../../api/rollout-requirement.js';
import type { Rollout } from '../../api/rollout.js';
import type { CachedNamespace } from '../../hub/cached-namespace.js';
import type { CachedObject } from '../../hub/cached-object.js';
import type { CachedPolicy, CachedRoot } from '../../hub/cached-policy.js';
import type { Store } from '../../runtime/cache/store.js';

/** The part of the `HubCache` that the matrix reads. A standby has all of it. */
export interface MatrixSource {
  readonly policies: { readonly store: Store<CachedPolicy, 'namespace' | 'name' | 'dependencySet'> };
  readonly bindings: { readonly store: Store<PlacementBinding, 'subject' | 'placement'> };
  readonly sets: { readonly store: Store<PolicySet, 'member'> };
  readonly placements: { readonly store: Store<ObjectVersion> };
  readonly decisions: { readonly store: Store<PlacementDecision, 'placement'> };
  readonly rules: { readonly store: Store<Decided> };
  readonly overrides: { readonly store: Store<PolicyOverride, 'root'> };
  readonly clusters: { readonly store: Store<CachedObject> };
  readonly rollouts: { readonly store: Store<Rollout, 'namespace'> };
  readonly windows: { readonly store: Store<MaintenanceWindow> };
  readonly namespaces: { readonly store: Store<CachedNamespace> };
  owns(root: CachedRoot): boolean;
  root(key: string): CachedRoot | undefined;
  requirementOf(root: ObjectName): RolloutRequirement | undefined;
}
