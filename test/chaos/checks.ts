import {
  canonicalJson,
  isJsonArray,
  objectAt,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../src/api/json.js';
import { ANNOTATIONS, LABELS } from '../../src/api/well-known.js';
import { decrypt, patchesIn } from './content.js';
import { OVERDUE } from './key-changes.js';
import type { Ledger } from './ledger.js';
import type { Model } from './model.js';
import type { Observation } from './observe.js';

export interface Evidence {
  readonly model: Model;
  readonly ledger: Ledger;
  readonly seen: Observation;
}

export interface Check {
  readonly name: string;
  /** No wait can mend what it finds. */
  readonly final?: boolean;
  readonly problems: (evidence: Evidence) => Iterable<string>;
}

const DRAWN = /^[A-Za-z]{12}$/;

const uidOf = (object: JsonObject | undefined) => stringAt(object, 'metadata', 'uid');
const annotationOf = (object: JsonObject | undefined, name: string) =>
  stringAt(object, 'metadata', 'annotations', name);

function definitionsOf(replica: JsonObject): (JsonObject | undefined)[] {
  const entries = valueAt(replica, 'spec', 'policy-templates');
  return isJsonArray(entries) ? entries.map((entry) => objectAt(entry, 'objectDefinition')) : [];
}

function* differences(subject: string, found: Json | undefined, expected: Json): Iterable<string> {
  const [left, right] = [canonicalJson(found ?? null), canonicalJson(expected)];
  if (left !== right) yield `${subject} is ${left}, not ${right}`;
}

/** The wanted replicas that exist, each with its definition and the value that its source has now. */
function* placed({ model, seen }: Evidence) {
  for (const [root, policy] of model.policies) {
    for (const cluster of model.targets(root)) {
      const key = `${cluster}/${root}`;
      const replica = seen.replicas.get(key);
      const value = policy.reads === 'nothing' ? 'plain' : model.sources.get(policy.reads);
      if (replica)
        yield { key, root, cluster, policy, replica, definition: definitionsOf(replica)[0], value };
    }
  }
}

function* replicaSet({ model, seen }: Evidence): Iterable<string> {
  const wanted = model.wanted();
  for (const key of wanted) if (!seen.replicas.has(key)) yield `${key} is missing`;
  for (const key of seen.replicas.keys()) if (!wanted.includes(key)) yield `${key} is not wanted`;
}

function* content(evidence: Evidence): Iterable<string> {
  const { model } = evidence;
  for (const { key, root, cluster, policy, replica, definition, value } of placed(evidence)) {
    const inClear = policy.reads !== 'secret' && value !== undefined;
    const isDrawnInClear = policy.random === 'clear' && value !== undefined;
    const found = {
      labels: valueAt(replica, 'metadata', 'labels'),
      action: valueAt(replica, 'spec', 'remediationAction'),
      definitions: definitionsOf(replica).length,
      revision: valueAt(definition, 'spec', 'revision'),
      value: inClear ? valueAt(definition, 'spec', 'value') : undefined,
      patches: patchesIn(definition),
      random: isDrawnInClear && DRAWN.test(stringAt(definition, 'spec', 'random') ?? ''),
      error: annotationOf(definition, ANNOTATIONS.templateError) !== undefined,
    };
    yield* differences(key, found, {
      labels: {
        [LABELS.rootPolicy]: `${model.namespace}.${root}`,
        [LABELS.clusterName]: cluster,
        [LABELS.clusterNamespace]: cluster,
      },
      action: model.action(root, cluster),
      definitions: 1,
      revision: policy.revision,
      value: inClear ? value : undefined,
      patches: value === undefined ? {} : model.patches(root, cluster),
      random: isDrawnInClear,
      error: value === undefined,
    });
  }
}

function* rootStatus({ model, seen }: Evidence): Iterable<string> {
  for (const root of model.policies.keys()) {
    const reported = (cluster: string) =>
      stringAt(seen.replicas.get(`${cluster}/${root}`), 'status', 'compliant');
    yield* differences(root, valueAt(seen.roots.get(root), 'status'), model.rootStatus(root, reported));
  }
}

function* setStatus({ model, seen }: Evidence): Iterable<string> {
  const reported = (root: string, cluster: string) =>
    stringAt(seen.replicas.get(`${cluster}/${root}`), 'status', 'compliant');
  for (const name of model.sets.keys()) {
    const { compliant, placement }: JsonObject = objectAt(seen.sets.get(name), 'status') ?? {};
    yield* differences(name, { compliant, placement }, model.setStatus(name, reported));
  }
}

function* noWrongDelete({ ledger, seen }: Evidence): Iterable<string> {
  for (const [uid, key] of ledger.owed)
    if (uidOf(seen.replicas.get(key)) !== uid) yield `${key} (${uid}) was wanted throughout, and is gone`;
  // This also catches a replica that came and went between two sightings.
  for (const key of new Set(seen.deletes))
    if (!ledger.withdrawn.has(key) && seen.replicas.has(key))
      yield `${key} was never withdrawn, and was sent a delete`;
}

function* ciphertexts(evidence: Evidence): Iterable<string> {
  const { keys } = evidence.seen;
  for (const { key, cluster, policy, replica, definition, value } of placed(evidence)) {
    if (value === undefined) continue;
    const secret = stringAt(keys.get(cluster), 'data', 'key');
    for (const holder of [replica, definition]) {
      const open = (field: string) =>
        decrypt(stringAt(definition, 'spec', field), secret, annotationOf(holder, ANNOTATIONS.encryptionIv));
      // `fromSecret` gives the value as the Secret stores it, in base64.
      if (policy.reads === 'secret') yield* differences(`${key} decrypted`, open('value'), btoa(value));
      if (policy.random === 'protected' && !DRAWN.test(open('random') ?? ''))
        yield `${key} has no random value that its key decrypts`;
    }
  }
  for (const [cluster, secret] of keys)
    if (annotationOf(secret, ANNOTATIONS.lastRotated) === OVERDUE) yield `the key of ${cluster} is overdue`;
}

function* history({ ledger, seen }: Evidence): Iterable<string> {
  const count = (replicas: readonly string[], replica: string) =>
    replicas.filter((one) => one === replica).length;
  const lineOf = (row: { replica: string; compliance: string; message: string }) =>
    `${row.replica} ${row.compliance}; ${row.message}`;
  const events = seen.history.filter(({ compliance }) => compliance !== 'Disabled');
  // An operator that cannot tell which secrets a replica had records the event, and withholds its message.
  // It cannot tell that either of a spec that it did not write and that has no history id.
  const mayHaveHadSecrets = (replica: string) =>
    ledger.blinded ||
    ledger.byHand.size > 0 ||
    ledger.timeline.models(0, ledger.timeline.now).some(({ policies }) => {
      const policy = policies.get(replica.split('/')[1] ?? '');
      return policy?.reads === 'secret' || policy?.random === 'protected';
    });
  const withheld = events.filter(
    ({ message, replica }) => message.startsWith('[withheld') && mayHaveHadSecrets(replica),
  );
  const recorded = events.filter((row) => !withheld.includes(row)).map(lineOf);
  for (const report of ledger.reports) {
    const standIn = recorded.includes(lineOf(report))
      ? -1
      : withheld.findIndex((row) => row.replica === report.replica && row.compliance === report.compliance);
    const times = standIn < 0 ? count(recorded, lineOf(report)) : withheld.splice(standIn, 1).length;
    // The hub keeps no trace of a report whose replica went while the operator could not see.
    const mayBeLost = ledger.blinded && uidOf(seen.replicas.get(report.replica)) !== report.uid;
    if (times > 1 || (times === 0 && !mayBeLost)) yield `${lineOf(report)} is recorded ${times} times`;
  }
  const reported = ledger.reports.map(lineOf);
  for (const line of [...recorded, ...withheld.map(lineOf)])
    if (!reported.includes(line)) yield `${line} was never reported`;

  const removals = seen.history.flatMap(({ compliance, replica }) =>
    compliance === 'Disabled' ? [replica] : [],
  );
  for (const replica of new Set(removals)) {
    const [times, most] = [
      count(removals, replica),
      count([...seen.deletes, ...ledger.deletedByHand], replica),
    ];
    if (times > most) yield `${replica} has ${times} removals for ${most} deletes`;
  }
}

export const CHECKS: readonly Check[] = [
  { name: 'replica set', problems: replicaSet },
  { name: 'content', problems: content },
  { name: 'root status', problems: rootStatus },
  { name: 'set status', problems: setStatus },
  { name: 'no wrong delete', problems: noWrongDelete, final: true },
  { name: 'ciphertexts', problems: ciphertexts },
  { name: 'history', problems: history },
];

export const problemsIn = (evidence: Evidence, checks = CHECKS): string[] =>
  checks.flatMap(({ name, problems }) => [...problems(evidence)].map((problem) => `${name}: ${problem}`));
