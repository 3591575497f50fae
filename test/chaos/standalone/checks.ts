import { isWrite, type ApiRequest } from '../../support/proxy.js';
import type { Ledger } from './ledger.js';
import { MEMBERS, type Entry, type MemberName, type Model } from './model.js';
import type { SeenObjects, SeenReplicas } from './observe.js';

export interface Evidence {
  readonly model: Model;
  readonly ledger: Ledger;
  readonly objects: SeenObjects;
  readonly replicas: SeenReplicas;
}

function holds({ model, objects }: Evidence, member: MemberName, { item, key, value }: Entry): boolean {
  const { fixed, exact } = model.catalog.get(item);
  const object = objects[member].get(item);
  if (!object || fixed) return object !== undefined;
  return object.data[key] === value && (!exact || Object.keys(object.data).length === 1);
}

function lacksContainer({ model, objects }: Evidence, member: MemberName, item: string): boolean {
  const { container } = model.catalog.get(item);
  return container !== undefined && objects[member].get(container)?.terminating !== false;
}

/** This must come to hold under any fault. */
export function falseCompliants(evidence: Evidence): string[] {
  return MEMBERS.flatMap((member) =>
    evidence.model.policiesOn(member).flatMap(({ name, templates }) => {
      const replica = evidence.replicas[member].get(name);
      return templates.flatMap((template) => {
        if (![replica?.compliant, replica?.verdicts.get(template.name)?.compliant].includes('Compliant'))
          return [];
        return template.entries
          .filter((entry) => !holds(evidence, member, entry))
          .map(
            ({ item }) => `${name}/${template.name} is Compliant on ${member}, where ${item} does not comply`,
          );
      });
    }),
  );
}

/** This must come to hold once the faults are lifted, so that doing and reporting nothing cannot pass. */
export function unfinishedWork(evidence: Evidence): string[] {
  const { model, objects, replicas } = evidence;
  const problems: string[] = [];
  for (const member of MEMBERS) {
    const policies = model.policiesOn(member);
    for (const name of replicas[member].keys())
      if (!policies.some((policy) => policy.name === name))
        problems.push(`${name} still has a replica on ${member}`);
    for (const [id, { terminating }] of objects[member])
      if (terminating && model.isWanted(member, id))
        problems.push(`${id} on ${member} is still being deleted`);
    for (const { name, action, templates } of policies) {
      for (const template of templates) {
        const unmet = template.entries.filter((entry) => !holds(evidence, member, entry));
        const where = `${name}/${template.name} on ${member}`;
        const { compliant, message } = replicas[member].get(name)?.verdicts.get(template.name) ?? {};
        const expected = unmet.length === 0 ? 'Compliant' : 'NonCompliant';
        if (compliant !== expected)
          problems.push(`${where} is ${compliant} and should be ${expected}: ${message}`);
        for (const { item } of action === 'enforce' ? unmet : [])
          if (!lacksContainer(evidence, member, item))
            problems.push(`${where} has not enforced ${item}: ${message}`);
      }
    }
  }
  return problems;
}

export function missingPrunes({ ledger }: Evidence): string[] {
  return ledger.duePrunes().map((object) => `${object} is unwanted and owned, and has not been pruned`);
}

/** The writes that an idle fleet must not get. `server` is where the requests went. */
export function idleWrites(
  evidence: Evidence,
  server: MemberName | 'hub',
  requests: readonly ApiRequest[],
): string[] {
  const isHeartbeat = ({ plural, subresource }: ApiRequest): boolean =>
    server === 'hub' && plural === 'synctargets' && subresource === 'status';
  // A create that the member must refuse is rightly tried again.
  const isRefused = ({ verb, namespace, name }: ApiRequest): boolean =>
    server !== 'hub' &&
    verb === 'create' &&
    evidence.model.catalog.items.some(
      (item) =>
        item.namespace === namespace && item.name === name && lacksContainer(evidence, server, item.id),
    );
  return requests
    .filter(
      (request) =>
        isWrite(request) && !request.url.includes('dryRun=') && !request.plural.endsWith('reviews'),
    )
    .filter((request) => !isHeartbeat(request) && !isRefused(request))
    .map(
      ({ verb, plural, namespace, name }) =>
        `${server} got a write while idle: ${verb} ${plural} ${namespace}/${name}`,
    );
}
