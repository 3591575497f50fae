import { RECHECK_MS, type Verdict } from '../providers/provider.js';
import { nameClash, templateError } from '../providers/reports.js';
import { claimRecord } from './claim-record.js';
import { findOnMember, MISSING, waitingFor, type DependencyState, type Waiting } from './dependencies.js';
import { evaluateIfDue } from './evaluate-template.js';
import { providerFor } from './options.js';
import type { SyncerPass } from './pass.js';
import { readerOf, type TemplateState } from './template-states.js';
import type { ReplicaTemplate, UsableTemplate } from './templates.js';

/** Brings one template's state up to date. Resolves to true if an unmet dependency withdraws it. */
export async function passTemplate(pass: SyncerPass, template: ReplicaTemplate): Promise<boolean> {
  const { options, cache, inventory, templateStates, replica } = pass;
  const templateState = templateStates.of(replica.name, template.name);
  const setAside = (basis: TemplateState['basis'], reports: Verdict['reports']): void => {
    cache.release(readerOf(replica.name, template.name));
    templateState.settle(template, basis, reports);
    templateState.dueAt = Infinity;
  };
  if (template.errorMessage !== undefined) {
    setAside('error', [templateError(template.errorMessage)]);
    return false;
  }

  const waiting = await checkDependencies(pass, template);
  const record = inventory.get(template.id);
  const isOurs = record?.replica === replica.name;
  if (waiting) {
    // After a restart, a template that is in force is not reported as pending while the others are evaluated.
    if (waiting.cause === 'unknown' && isOurs) setAside(undefined, []);
    else setAside(waiting.cause === 'known' ? 'waiting' : 'error', [waiting.report]);
    templateState.dueAt = options.runtime.clock.monotonic() + RECHECK_MS;
    return waiting.cause === 'known';
  }
  if (template.hubError) {
    // Its terms cannot be read, so none of them calls for a delete. An object that was passed through is the
    // template itself, and would otherwise stay in force after its policy has gone.
    if (isOurs && providerFor(options, template)) inventory.set({ ...record, owned: [] });
    setAside('error', [templateError(template.hubError)]);
    return false;
  }
  const claimed = await claimRecord(pass, template);
  if (claimed.replica === replica.name) await evaluateIfDue(pass, template, templateState, claimed);
  else setAside('error', [nameClash(template.kind, template.name, claimed.replica)]);
  return false;
}

async function checkDependencies(pass: SyncerPass, template: UsableTemplate): Promise<Waiting | undefined> {
  const { options, templateStates, replicas, replica, member } = pass;
  const findings = template.dependencies.map(async (dependency) => {
    const named = replicas.store.by('name', dependency.name);
    const finding: DependencyState =
      templateStates.find(dependency, named) ??
      (providerFor(options, dependency) ? MISSING : await findOnMember(dependency, options.cluster, member));
    // Behind a shut window nothing is repaired, so drift there is no reason to withdraw what depends on it.
    const isProvisional =
      finding.kind === 'known' && [replica, ...named].some(({ isSuspended }) => isSuspended);
    return [dependency, isProvisional ? { ...finding, kind: 'error' as const } : finding] as const;
  });
  return waitingFor(await Promise.all(findings), template.ignorePending);
}
