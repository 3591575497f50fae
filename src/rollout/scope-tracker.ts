import { jsonEqual } from '../api/json.js';
import { keyOf, nameFromKey, type ObjectName } from '../api/object.js';
import { rootNameOf } from '../api/policy.js';
import { requiresRollout } from '../api/rollout-requirement.js';
import type { Rollout } from '../api/rollout.js';
import type { CachedPolicy } from '../hub/cached-policy.js';
import { recordedRequirementOf } from '../hub/recorded-requirements.js';
import { replicaKeysOf } from '../placement/plan.js';
import type { Change } from '../runtime/cache/store.js';
import { Component } from '../runtime/component.js';
import type { RolloutGate } from './gate.js';
import type { Sources } from './gather.js';
import { issuerOf } from './state.js';

/** What governs one root, in a form that compares. A part is absent where the root has no such thing. */
type RootScope = Readonly<{ rollout: string | undefined; requirement: string | undefined }>;

const UNGOVERNED: RootScope = { rollout: undefined, requirement: undefined };

function versionOf(rollout: Rollout | undefined): string | undefined {
  return rollout && `${issuerOf(rollout)} ${rollout.statusError ?? ''}`;
}

/** Has the replica path decide again when what governs a root changes, though its replicas have not. */
export class ScopeTracker extends Component {
  readonly #sources: Sources;
  readonly #gate: RolloutGate;
  readonly #onRollout: (key: string) => void;
  /** By namespace, then by name: the roots that have a rollout or require one. */
  readonly #scopes = this.counted(new Map<string, Map<string, RootScope>>());

  /** `onRollout` is told of each rollout that has changed, or may have gained or lost a root. */
  constructor(sources: Sources, gate: RolloutGate, onRollout: (key: string) => void) {
    super();
    const { rollouts, sets, namespaces, policies, ownership } = sources.cache;
    this.#sources = sources;
    this.#gate = gate;
    this.#onRollout = onRollout;
    this.listen(
      rollouts.store,
      ({ key, before, after, latest }) => {
        onRollout(key);
        const isSameScope =
          versionOf(before) === versionOf(after) &&
          jsonEqual(before?.status.policies, after?.status.policies);
        if (!isSameScope) this.#reviewNamespace(latest.namespace);
      },
      { replay: true },
    );
    this.listen(sets.store, ({ before, after, latest }) => {
      if (!jsonEqual(before?.members, after?.members) || before?.requiresRollout !== after?.requiresRollout)
        this.#reviewNamespace(latest.namespace);
    });
    this.listen(namespaces.store, ({ key, before, after }) => {
      if (before?.requiresRollout !== after?.requiresRollout || this.#scopes.has(key))
        this.#reviewNamespace(key);
    });
    this.listen(policies.store, (change) => this.#onPolicy(change), { replay: true });
    this.listen(ownership, ({ namespace }) => this.#queueRollouts(namespace));
  }

  #onPolicy({ before, after, latest }: Change<CachedPolicy>): void {
    if (before?.kind === 'root' && after?.kind === 'root') {
      if (before.generation !== after.generation) this.#gate.resetAnnouncements(keyOf(after));
      if (requiresRollout(before.annotations) !== requiresRollout(after.annotations)) this.#review(after);
    } else if (before?.kind === 'root' || after?.kind === 'root') {
      this.#review(latest);
    }
    const root = recordedRequirementOf(before) !== recordedRequirementOf(after) && rootNameOf(latest.name);
    if (root) this.#review(root);
  }

  #queueRollouts(namespace: string): void {
    for (const key of this.#sources.cache.rollouts.store.keysBy('namespace', namespace)) this.#onRollout(key);
  }

  #reviewNamespace(namespace: string): void {
    const { cache } = this.#sources;
    this.#queueRollouts(namespace);
    const governed = cache.rollouts.store
      .by('namespace', namespace)
      .flatMap((rollout) => cache.rootsOf(rollout));
    const present = [...cache.policies.store.keysBy('namespace', namespace)].filter((key) => cache.root(key));
    const recorded = cache.recordedRequirements.roots().filter((root) => root.namespace === namespace);
    const names = [...governed, ...present.map(nameFromKey), ...recorded].map(({ name }) => name);
    for (const name of new Set([...names, ...(this.#scopes.get(namespace)?.keys() ?? [])]))
      this.#review({ namespace, name });
  }

  #review({ namespace, name }: ObjectName): void {
    const { cache, plans, state } = this.#sources;
    const root = { namespace, name };
    const required = cache.requirementOf(root);
    const scope = {
      rollout: versionOf(cache.rolloutOf(root)),
      requirement: required && JSON.stringify(required),
    };
    const scopes = this.#scopes.get(namespace) ?? new Map<string, RootScope>();
    const before = scopes.get(name) ?? UNGOVERNED;
    if (jsonEqual(before, scope)) return;
    if (jsonEqual(scope, UNGOVERNED)) scopes.delete(name);
    else scopes.set(name, scope);
    if (scopes.size > 0) this.#scopes.set(namespace, scopes);
    else this.#scopes.delete(namespace);

    this.#gate.resetAnnouncements(keyOf(root));
    for (const key of replicaKeysOf(root, plans, cache)) {
      if (scope.rollout === undefined) state.forget(key);
      if (state.changeOf(key)?.state !== 'delivered' || before.requirement !== scope.requirement)
        this.#gate.notify(key);
    }
  }
}
