// The package's public interface. All else is internal, and the package's `exports` keep it so.
export type { SetMembers } from './api/dependencies.js';
export type { Json, JsonObject } from './api/json.js';
export type { ObjectName } from './api/object.js';
export { parseBinding, type PlacementBinding } from './api/placement.js';
export { parsePolicySet, type PolicySet } from './api/policy-set.js';
export {
  parsePolicy,
  type Compliance,
  type Dependency,
  type Policy,
  type PolicySpec,
  type PolicyTemplate,
  type RootStatus,
} from './api/policy.js';
export {
  MANAGED_CLUSTERS,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENTS,
  POLICIES,
  POLICY_SETS,
  type Resource,
} from './api/resources.js';
export { ANNOTATIONS, KEY_SECRET_NAME, LABELS } from './api/well-known.js';
export { generateEncryptionKey } from './encryption/cipher.js';
export { KubeClient } from './kube/client.js';
export { connectionFromToken, type Connection } from './kube/connection.js';
export { connectionFromContext } from './kube/connection-from-context.js';
export { findContext } from './kube/kubeconfig.js';
export { startReplicatedPolicyReconciler, startRootPolicyReconciler } from './operator/controllers.js';
export { connectHub, type ConnectedHub, type OperatorSetting } from './operator/hub-connection.js';
export { startAgent, type Agent, type AgentOptions } from './operator/agent.js';
export { startOperator } from './operator/operator.js';
export type { Operator } from './operator/running-operator.js';
export { DEFAULT_OPTIONS, type OperatorOptions } from './operator/options.js';
export type { Built, Destination } from './replicated-policy/render/build.js';
export type { Deferred } from './replicated-policy/render/render-definitions.js';
export { renderReplica, type RenderOptions } from './replicated-policy/render/render-replica.js';
export { createLogger, type Logger } from './runtime/logger.js';
export type { Sharding } from './hub/sharding/shard.js';
export type {
  Change,
  Evaluation,
  Member,
  MemberReader,
  OwnedObject,
  Plan,
  Provider,
  Report,
  Verdict,
  Want,
} from './standalone/providers/provider.js';
export type { LookupQuery, LookupSource, TemplateOptions } from './templates/environment.js';
export {
  TemplateResolvers,
  type Resolver,
  type TemplateResolversOptions,
} from './templates/resolvers/template-resolvers.js';
export { DEFAULT_TOKEN_REFRESH, type TokenRefreshConfig } from './token/renewal.js';
export { getToken, type RenewingToken } from './token/token.js';
