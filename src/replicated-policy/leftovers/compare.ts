import { jsonEqual, valueAt, type Json } from '../../api/json.js';
import type { Leftover, Leftovers } from '../../api/leftovers.js';
import type { PolicySpec } from '../../api/policy.js';
import { typedSecretsOf } from '../../encryption/redaction/redact.js';
import { Budget } from '../../templates/limits.js';
import { TemplateError } from '../../templates/template-error.js';
import { clears, entriesBy, entriesOf, templatesOf, type Entry, type Template } from './entries.js';
import { objectText, pathText } from './names.js';
import { placesOf, type Place, type Step } from './places.js';

/** For one comparison. That is about 20,000 fields, on both sides together. */
export const MAX_STEPS = 100_000;
/** More than a receipt has room for. The rest are only counted. */
const MAX_NAMED = 40;

interface Finding {
  readonly type: Leftover['type'];
  readonly subject: Pick<Entry, 'kind' | 'namespace' | 'name'>;
  readonly steps?: readonly Step[];
}

interface Earlier {
  /** The template of the same name, if there was one. */
  readonly template: Template | undefined;
  readonly entriesAbout: (id: string) => readonly Entry[];
}

function findingAt(subject: Entry, { type, steps }: Place): Finding[] {
  const last = steps.at(-1);
  if (type === 'Map') return [];
  // An item that has a name has a path of its own.
  const isNamed = type === 'Item' && typeof last === 'object' && last.item !== undefined;
  return [{ type: isNamed ? 'Field' : type, subject, steps }];
}

function addedPlaces(entry: Entry, enforced: readonly Entry[], budget: Budget): Finding[] {
  if (enforced.some(({ object }) => jsonEqual(object, entry.object))) return [];
  const known = new Set(enforced.flatMap(({ object }) => placesOf(object, budget).map(({ id }) => id)));
  return placesOf(entry.object, budget).flatMap((place) => {
    const { id, within, steps } = place;
    if (known.has(id) || (within !== undefined && !known.has(within))) return [];
    const part = steps[0] !== 'metadata' ? 'body' : steps[1] === 'labels' ? 'labels' : 'annotations';
    return enforced.some((earlier) => clears(earlier, part)) ? [] : findingAt(entry, place);
  });
}

function leftByEntry(entry: Entry, earlier: Earlier, budget: Budget): Finding[] {
  if (entry.complianceType !== 'musthave' && entry.complianceType !== 'mustonlyhave') return [];
  const about = earlier.entriesAbout(entry.id);
  budget.step(1 + about.length);
  const wanting = about.filter(({ complianceType }) => complianceType !== 'mustnothave');
  if (about.some((one) => !wanting.includes(one) && clears(one, 'body'))) return [];
  // A template that stays prunes on its earlier terms, and one that goes prunes on its own.
  const isPruned = (earlier.template ?? entry.template).prunes;
  if (wanting.length === 0 && entry.name !== undefined)
    return isPruned ? [] : [{ type: 'Object', subject: entry }];
  const enforced = wanting.filter(({ template }) => template.enforces);
  if (wanting.length > 0 && enforced.length === 0) return [{ type: 'NotPutBack', subject: entry }];

  const selectorOf = ({ template }: Entry): Json | undefined =>
    valueAt(template.definition, 'spec', 'namespaceSelector');
  const mayBeInNewNamespaces =
    entry.namespace === undefined &&
    selectorOf(entry) !== undefined &&
    enforced.length > 0 &&
    !enforced.some((one) => jsonEqual(selectorOf(one), selectorOf(entry)));
  const added = addedPlaces(entry, enforced, budget);
  return mayBeInNewNamespaces && !isPruned ? [{ type: 'NotCompared', subject: entry }, ...added] : added;
}

function leftByTemplate(template: Template, earlier: Earlier, budget: Budget): Finding[] {
  const subject = { kind: 'ConfigurationPolicy', namespace: undefined, name: template.name };
  const entries = entriesOf(template);
  if (!entries || (earlier.template && !entriesOf(earlier.template)))
    return [{ type: earlier.template?.enforces === false ? 'NotPutBack' : 'NotCompared', subject }];
  try {
    return entries.flatMap((entry) => leftByEntry(entry, earlier, budget));
  } catch (error) {
    if (error instanceof TemplateError) return [{ type: 'NotCompared', subject }];
    throw error;
  }
}

/**
 * What enforcing `after` adds to a cluster, and going back to `before` does not take away. Both must be under one key
 * and IV. `exposedSecrets` are the Secret values that stand in `after` in clear.
 */
export function compareForLeftovers(
  before: PolicySpec | undefined,
  after: PolicySpec,
  exposedSecrets: readonly string[],
): Leftovers {
  const earlier = new Map((before ? templatesOf(before) : []).map((template) => [template.name, template]));
  const changed = templatesOf(after).filter(
    ({ name, enforces, definition }) =>
      enforces && !jsonEqual(definition.spec, earlier.get(name)?.definition.spec),
  );
  if (changed.length === 0) return { items: [] };
  const [entries, budget] = [entriesBy([...earlier.values()], ({ id }) => id), new Budget(MAX_STEPS)];
  const entriesAbout = (id: string): Entry[] => [...entries.get(id)];
  const findings = changed.flatMap((template) =>
    leftByTemplate(template, { template: earlier.get(template.name), entriesAbout }, budget),
  );
  if (findings.length === 0) return { items: [] };
  const secrets = [...exposedSecrets, ...typedSecretsOf(after)];
  const items = findings.slice(0, MAX_NAMED).map(({ type, subject, steps }) => ({
    type,
    object: objectText(subject, secrets),
    ...(steps && { path: pathText(steps, secrets) }),
  }));
  return findings.length > items.length ? { items, more: findings.length - items.length } : { items };
}
