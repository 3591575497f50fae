import type { MemberCache } from '../member/member-cache.js';
import { passThrough } from '../providers/pass-through.js';
import { templateError } from '../providers/template-error.js';
import type { Member, Verdict } from '../providers/provider.js';
import { findOnMember, MISSING, waitingFor, type Finding, type Waiting } from './dependencies.js';
import { hubAgrees } from './hub-check.js';
import type { Inventory, TemplateRecord } from './inventory.js';
import type { SyncerOptions } from './options.js';
import type { Replica } from './replica.js';
import { readerOf, type Standing, type Standings } from './standings.js';
import type { Template, UsableTemplate } from './templates.js';

/** How often to look for a kind that a dependency names and the member lacks, and the like. */
export const RECHECK_MS = 5000;

/** One pass over one replica. */
export interface Pass {
  readonly options: SyncerOptions;
  readonly cache: MemberCache;
  readonly inventory: Inventory;
  readonly standings: Standings;
  readonly replicas: readonly Replica[];
  readonly replica: Replica;
  readonly keys: readonly Uint8Array[];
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
    const isPassedThrough = !options.providers.some((provider) =>
      provider.handles(template.apiVersion, template.kind),
    );
    if (isOurs && !isPassedThrough) inventory.set({ ...record, owned: [] });
    setAside('faulty', [templateError(template.hubError)]);
  } else if (record && !isOurs) {
    const clash = `Template name must be unique. Policy template with kind: ${template.kind} name: ${template.name} already exists in policy ${record.replica}`;
    setAside('faulty', [templateError(clash)]);
  } else {
    await evaluateIfDue(
      pass,
      template,
      standing,
      revised(record, template, replica.name, inventory.membership),
    );
  }
  return false;
}

async function checkDependencies(pass: Pass, template: UsableTemplate): Promise<Waiting | undefined> {
  const { options, standings, replicas, member } = pass;
  const findings = template.dependencies.map(async (dependency) => {
    const isVirtual = options.providers.some((provider) =>
      provider.handles(dependency.apiVersion ?? '', dependency.kind ?? ''),
    );
    const finding: Finding =
      standings.find(dependency, replicas) ??
      (isVirtual ? MISSING : await findOnMember(dependency, options.cluster, member));
    return [dependency, finding] as const;
  });
  return waitingFor(await Promise.all(findings), template.ignorePending);
}

function revised(
  record: TemplateRecord | undefined,
  { id, revision }: UsableTemplate,
  replica: string,
  membership: string,
): TemplateRecord {
  if (!record) return { format: 1, membership, id, replica, revision, generation: 1, reported: 0, owned: [] };
  return record.revision === revision ? record : { ...record, revision, generation: record.generation + 1 };
}

async function evaluateIfDue(
  { options, cache, inventory, replica, keys, signal }: Pass,
  template: UsableTemplate,
  standing: Standing,
  given: TemplateRecord,
): Promise<void> {
  const { clock, log } = options.runtime;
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
  const provider = options.providers.find((candidate) =>
    candidate.handles(template.apiVersion, template.kind),
  );
  const member = cache.track(readerOf(replica.name, template.name), signal, isNew);
  try {
    const verdict = await (provider ?? passThrough).evaluate({
      cluster: options.cluster,
      replica: replica.name,
      definition: template.definition,
      generation: record.generation,
      state: record.state,
      member,
      keys,
      now: clock.now(),
      log: log.child({ cluster: options.cluster, policy: replica.name, template: template.name }),
      signal,
      isCurrent: () => hubAgrees(options, inventory, replica.name, replica, signal),
      remember,
    });
    remember(verdict);
    standing.settle(template, 'evaluated', verdict.reports, verdict.inconclusive);
    standing.dueAt = Math.min(standing.dueAt, clock.monotonic() + (verdict.againAfterMs ?? Infinity));
  } finally {
    member.commit();
  }
}
