import { encodeJson } from '../../api/json-codec.js';
import type { JsonObject } from '../../api/json.js';
import { nameFromKey } from '../../api/object.js';
import { replicaNameOf } from '../../api/policy.js';
import {
  MAINTENANCE_WINDOWS,
  MANAGED_CLUSTERS,
  PLACEMENT_BINDINGS,
  PLACEMENTS,
  POLICIES,
  POLICY_OVERRIDES,
  POLICY_ROLLOUTS,
  type Resource,
} from '../../api/resources.js';
import { shellWords } from '../../api/shell-words.js';
import type { Cause, CellExplanation, NextStep, Right, RolloutWait } from './explanation.js';
import { qualifiedNameOf } from './rights.js';

const MOST_DEPENDENCIES = 3;
const LATEST_REPORTS = String.raw`jsonpath={range .status.details[*]}{.templateMeta.name}: {.history[0].message}{"\n"}{end}`;

type Command = NextStep['commands'][number];
type Explained = Pick<CellExplanation, 'policy' | 'cluster' | 'cause' | 'plan'>;

const step = (text: string, ...commands: Command[]): NextStep => ({ text, commands });
const command = (purpose: string, words: readonly string[]): Command => ({
  purpose,
  line: shellWords(words),
});
const own = (...words: string[]): string[] => ['policy-propagator', ...words];
const kubectl = (verb: string, resource: Resource, ...words: string[]): string[] => [
  'kubectl',
  verb,
  qualifiedNameOf(resource),
  ...words,
];

function onRoot(verb: string, { policy }: Explained, ...flags: string[]): string[] {
  const { namespace, name } = nameFromKey(policy);
  return kubectl(verb, POLICIES, name, '-n', namespace, ...flags);
}

function patchingRoot(cell: Explained, spec: JsonObject): string[] {
  return onRoot('patch', cell, '--type', 'merge', '-p', encodeJson({ spec }));
}

function fromReplica({ policy, cluster }: Explained, output: string): string[] {
  return kubectl('get', POLICIES, replicaNameOf(nameFromKey(policy)), '-n', cluster, '-o', output);
}

const readReports = (cell: Explained): Command =>
  command("Read the cluster's reports in full", fromReplica(cell, LATEST_REPORTS));
const editPolicy = (cell: Explained): Command => command('Edit the policy', onRoot('edit', cell));
const describeCluster = ({ cluster }: Explained): Command =>
  command("See the cluster's conditions", kubectl('describe', MANAGED_CLUSTERS, cluster));

function violationStep(cell: Explained, { remediation }: Extract<Cause, { kind: 'violation' }>): NextStep {
  const { policy, plan } = cell;
  if (remediation === 'enforce')
    return step(
      'The policy is enforced, and the cluster has not repaired this. Remove the obstacle on the cluster, or change the policy.',
      readReports(cell),
      editPolicy(cell),
    );
  if (remediation === 'inform-only' || (plan?.length && plan.every(({ action }) => action === 'none')))
    return step(
      'Enforcing would not repair this. Correct it on the cluster, or change the policy.',
      readReports(cell),
      editPolicy(cell),
    );
  return step(
    'The policy only informs. Correct this on the cluster, or enforce the policy.',
    ...(plan ? [command('See what enforcing would change on every cluster', own('plan', policy))] : []),
    command('Enforce it on all of its clusters', patchingRoot(cell, { remediationAction: 'enforce' })),
  );
}

function rolloutStep(namespace: string, wait: RolloutWait & { readonly rollout: string }): NextStep {
  const name = wait.rollout;
  const rollout = (action: string, ...flags: string[]): string[] =>
    own('rollout', action, name, '-n', namespace, ...flags);
  switch (wait.kind) {
    case 'rollout-approval':
      return step(
        `Wave ${wait.wave} of the rollout ${name} needs approval.`,
        command(
          `Approve revision ${wait.revision} for the whole wave`,
          rollout('approve', '--wave', wait.wave, '--revision', String(wait.revision)),
        ),
      );
    case 'rollout-turn':
      return step(
        `Wait for the rollout ${name} to reach the cluster.`,
        command('See what it is waiting for', rollout('status')),
      );
    case 'rollout-paused':
      return step(`The rollout ${name} is paused.`, command('Resume it', rollout('resume')));
    case 'rollout-halted':
      return step(
        `The rollout ${name} has halted. Repair the clusters that failed, correct the policy, or undo the change.`,
        command('See which clusters failed', rollout('status')),
        command('Undo the change', rollout('undo', '--revision', String(wait.revision))),
      );
    case 'rollout-invalid':
      return step(
        `The rollout ${name} is invalid, and holds everything until it is corrected.`,
        command('See what is wrong', rollout('status')),
        command('Edit the rollout', kubectl('edit', POLICY_ROLLOUTS, name, '-n', namespace)),
      );
    case 'rolled-back':
      return step(
        `Revision ${wait.revision} was rolled back. Correct or revert the change where the policy is kept.`,
        command(
          'See what changed, and how it ended',
          rollout('history', '--revision', String(wait.revision)),
        ),
        command('Deliver it again, if it was good after all', rollout('retry')),
      );
    case 'removal-approval':
      return step(
        `More clusters would lose the policy than the rollout ${name} allows without approval.`,
        command('See which removals are held', rollout('status')),
        command('Approve all of them', rollout('approve', '--removals')),
      );
  }
}

/** Its only wave needs approval, so creating it delivers no change by itself. */
function creatingRollout({ policy }: Explained): Command {
  const { namespace, name } = nameFromKey(policy);
  const { apiVersion, kind } = POLICY_ROLLOUTS;
  const waves = [{ name: 'all', clusterSelector: {}, approval: 'Manual' }];
  const spec = { targetRef: { kind: POLICIES.kind, name }, waves };
  const manifest = encodeJson({ apiVersion, kind, metadata: { name, namespace }, spec });
  return {
    purpose: 'Create one whose only wave needs approval',
    line: `${shellWords(['echo', manifest])} | kubectl create -f -`,
  };
}

function askingAbout({ verb, resource, namespace, name }: Right): Command {
  const scope = namespace ? ['-n', namespace] : ['--all-namespaces'];
  const subject = name ? `${resource}/${name}` : resource;
  return command('Check whether you have it', ['kubectl', 'auth', 'can-i', verb, subject, ...scope]);
}

/** What to do about an explanation. Every command is for the hub. */
export function nextStepOf(cell: Explained): NextStep {
  const { cause, policy, cluster } = cell;
  const { namespace } = nameFromKey(policy);
  switch (cause.kind) {
    case 'none':
      return step('There is nothing to do.');
    case 'violation':
      return violationStep(cell, cause);
    case 'template-error':
      return cause.on === 'hub'
        ? step(
            'Correct the template or the override that fails, or create what the template looks up.',
            editPolicy(cell),
          )
        : step(
            'Correct the template, or give the cluster what it lacks, such as a CRD.',
            readReports(cell),
            editPolicy(cell),
          );
    case 'unavailable':
      return step(
        'Bring the cluster or its agent back. Nothing reaches it until then.',
        describeCluster(cell),
      );
    case 'no-report':
      return step(
        "Wait for the cluster's report. If none comes, see that its agent runs.",
        describeCluster(cell),
      );
    case 'dependency':
      return step(
        'The policy waits for a dependency on this cluster. See to that first.',
        ...(cause.policies.length === 0
          ? [readReports(cell)]
          : cause.policies
              .slice(0, MOST_DEPENDENCIES)
              .map((key) =>
                command(`See how ${key} stands there`, own('explain', key, '--cluster', cluster)),
              )),
      );
    case 'undelivered':
      return step(
        'The operator has not written the replica. If that lasts, find out why.',
        command("See the policy's Events", onRoot('describe', cell)),
      );
    case 'no-namespace':
      return step(
        'The cluster needs a namespace on the hub.',
        command('Create it', ['kubectl', 'create', 'namespace', cluster]),
      );
    case 'terminating':
      return step(
        'A new replica is written once the old one is gone.',
        command('See which finalizers hold it', fromReplica(cell, 'jsonpath={.metadata.finalizers}')),
      );
    case 'window':
      return step(
        cause.isInvalid
          ? 'An invalid maintenance window stays shut until it is corrected.'
          : 'Wait for the maintenance window to open, or let the policy through as urgent.',
        command(
          cause.isInvalid ? 'Edit the window' : 'Add the policy to spec.urgentPolicies',
          kubectl('edit', MAINTENANCE_WINDOWS, ...cause.windows),
        ),
      );
    case 'exempt':
      return step(
        `Nothing is needed while the exemption ${cause.override} is meant to hold.`,
        command(
          'To end it, change its clusterSelector or expiresAt',
          kubectl('edit', POLICY_OVERRIDES, cause.override, '-n', namespace),
        ),
      );
    case 'disabled':
      return step(
        'Nothing is needed while the policy is meant to be disabled.',
        command('Enable it on all of its clusters', patchingRoot(cell, { disabled: false })),
      );
    case 'not-selected':
      return step(
        'If the cluster should have the policy, bind the policy to a Placement that chooses it.',
        command('See the bindings and placements', [
          ...['kubectl', 'get', [PLACEMENT_BINDINGS, PLACEMENTS].map(qualifiedNameOf).join()],
          ...['-n', namespace, '-o', 'yaml'],
        ]),
      );
    case 'rollout-required':
      return step('The policy requires a rollout, and has none.', creatingRollout(cell));
    case 'hidden':
      return step('Ask an administrator of the hub for the right that you lack.', askingAbout(cause.right));
    case 'rollout-approval':
    case 'rollout-turn':
    case 'rollout-paused':
    case 'rollout-halted':
    case 'rollout-invalid':
    case 'rolled-back':
    case 'removal-approval':
      return rolloutStep(namespace, cause);
  }
}
