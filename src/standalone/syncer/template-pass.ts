import { redactText, typedSecretsOf } from '../../redaction/redact.js';
import type { MemberCache } from '../member/member-cache.js';
import { passThrough } from '../providers/pass-through.js';
import { RECHECK_MS, type Evaluation, type Member, type Verdict } from '../providers/provider.js';
import { nameClash, templateError } from '../providers/reports.js';
import { findOnMember, MISSING, waitingFor, type Finding, type Waiting } from './dependencies.js';
import { hubAgrees } from './hub-check.js';
import type { Inventory, TemplateRecord } from './inventory.js';
import type { KeyCopy } from './key-copy.js';
import { fallbackFor, providerFor, type SyncerOptions } from './options.js';
import type { Replica } from './replica.js';
import { readerOf, type Standing, type Standings } from './standings.js';
import type { Template, UsableTemplate } from './templates.js';

/** How soon it is noticed that a member has begun to serve a kind that was evaluated here. */
const CRD_RECHECK_MS = 60_000;

/** One pass over one replica. */
export interface Pass {
  readonly options: SyncerOptions;
  readonly cache: MemberCache;
  readonly inventory: Inventory;
  readonly standings: Standings;
  readonly replicas: readonly Replica[];
  readonly replica: Replica;
  readonly keys: readonly Uint8Array[];
  readonly keyCopy: KeyCopy;
  /** For what dependencies read. */
  readonly member: Member;
  readonly signal: AbortSignal;
}

/** Brings one template's standing up to date. Resolves to true if an unmet dependency withdraws it. */
export async function passTemplate(pass: Pass, template: Template): Promise<boolean> {
  const { options, cache, inventory, standings, replica } = pass;
  const standing = standings.of(replica.name, template.name);
  const setAside = (basis: Standing['basis'], reports: Verdict['reports']): void => {
    cache.release(readerOf(replica.name, template.name));
    standing.settle(template, basis, reports);
    standing.dueAt = Infinity;
  };
  if (template.fault !== undefined) {
    setAside('faulty', [templateError(template.fault)]);
    return false;
  }

  const waiting = await checkDependencies(pass, template);
  const record = inventory.get(template.id);
  const isOurs = record?.replica === replica.name;
  if (waiting) {
    // After a restart, a template that is in force is not reported as pending while the others are evaluated.
    if (waiting.cause === 'unknown' && isOurs) setAside(undefined, []);
    else setAside(waiting.cause === 'known' ? 'waiting' : 'faulty', [waiting.report]);
    standing.dueAt = options.runtime.clock.monotonic() + RECHECK_MS;
    return waiting.cause === 'known';
  }
  if (template.hubError) {
    // Its terms cannot be read, so none of them calls for a delete. An object that was passed through is the
    // template itself, and would otherwise stay in force after its policy has gone.
    if (isOurs && providerFor(options, template)) inventory.set({ ...record, owned: [] });
    setAside('faulty', [templateError(template.hubError)]);
  } else if (record && !isOurs) {
    setAside('faulty', [nameClash(template.kind, template.name, record.replica)]);
  } else {
    const known = record ?? inventory.newRecord(template.id, replica.name, template.revision);
    await evaluateIfDue(pass, template, standing, revised(known, template));
  }
  return false;
}

async function checkDependencies(pass: Pass, template: UsableTemplate): Promise<Waiting | undefined> {
  const { options, standings, replicas, member } = pass;
  const findings = template.dependencies.map(async (dependency) => {
    const finding: Finding =
      standings.find(dependency, replicas) ??
      (providerFor(options, dependency) ? MISSING : await findOnMember(dependency, options.cluster, member));
    return [dependency, finding] as const;
  });
  return waitingFor(await Promise.all(findings), template.ignorePending);
}

function revised(record: TemplateRecord, { revision }: UsableTemplate): TemplateRecord {
  return record.revision === revision ? record : { ...record, revision, generation: record.generation + 1 };
}

async function evaluateIfDue(
  { options, cache, inventory, replica, keys, keyCopy, signal }: Pass,
  template: UsableTemplate,
  standing: Standing,
  given: TemplateRecord,
): Promise<void> {
  const { clock, log } = options.runtime;
  const { claims } = options;
  const isNew = standing.template !== template || standing.basis !== 'evaluated';
  const now = clock.monotonic();
  if (!isNew && now < standing.dueAt) return;
  if (!isNew && !standing.allowance.tryTake(now)) {
    standing.dueAt = now + standing.allowance.waitMs(now);
    return;
  }

  let record = given;
  const remember = ({
    state = record.state,
    owned = record.owned,
  }: Pick<Verdict, 'state' | 'owned'>): void => {
    inventory.set((record = { ...record, state, owned }));
  };
  // Claims the name before anything is awaited. A change during the evaluation makes it due again.
  remember({});
  standing.dueAt = Infinity;
  // A provider redacts what it decrypts or looks up. What stands in the definition in clear is hidden here for all.
  const secrets = [...typedSecretsOf(template.definition), ...replica.lookedUp];
  const member = cache.track(readerOf(replica.name, template.name), signal, isNew);
  try {
    const evaluation: Evaluation = {
      cluster: options.cluster,
      replica: replica.name,
      definition: template.definition,
      generation: record.generation,
      state: record.state,
      member,
      keys,
      secrets,
      clusterClaims:
        claims &&
        (() => {
          standing.readsClaims = true;
          return claims.read(signal);
        }),
      now: clock.now(),
      log: log.child({ cluster: options.cluster, policy: replica.name, template: template.name }),
      signal,
      isCurrent: () => hubAgrees(options, inventory, replica.name, replica, signal),
      remember,
    };
    const fallback = fallbackFor(options, template);
    const provider =
      providerFor(options, template) ??
      (fallback && !(await member.resourceOf(template.apiVersion, template.kind)) ? fallback : undefined);
    const verdict = await (provider
      ? provider.evaluate(evaluation)
      : passThrough({ ...evaluation, copyKey: () => keyCopy.keepCurrent(member, signal) }));
    remember(verdict);
    const reports = verdict.reports.map((report) => ({
      ...report,
      message: redactText(report.message, secrets),
    }));
    standing.settle(template, 'evaluated', reports, verdict.inconclusive);
    const afterMs = Math.min(
      verdict.againAfterMs ?? Infinity,
      provider?.unlessServed ? CRD_RECHECK_MS : Infinity,
    );
    standing.dueAt = Math.min(standing.dueAt, clock.monotonic() + afterMs);
  } catch (error) {
    // The error goes on to the log, and its class decides how it is retried.
    if (error instanceof Error && redactText(error.message, secrets) !== error.message) {
      error.stack &&= redactText(error.stack, secrets);
      error.message = redactText(error.message, secrets);
    }
    throw error;
  } finally {
    member.commit();
  }
}
