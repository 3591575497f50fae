import { isJsonArray, isJsonObject, objectAt, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { keyOf } from '../../api/object.js';
import type { PlanFinding } from '../../inspect/explain/explanation.js';
import { yamlOf } from '../../inspect/preview/document.js';
import type { Difference, Wanted } from './wire.js';

const MOST_OBJECTS = 10;
const MOST_LINES = 60;
const LONGEST_LINE = 400;

/** The start of a clause such as `violation - configmaps [a, b] not found in namespace web`. */
const CLAUSE = /^\s*(?:violation - )?(?<plural>[a-z0-9]+)(?: \[(?<names>[^\]]*)\])? /;
const NAMESPACES = / in namespaces?:? (?<namespaces>[a-z0-9-]+(?:, [a-z0-9-]+)*)/;

/** One item of `object-templates`. A part that is absent, or that the cluster fills in, is `undefined`. */
interface Entry {
  readonly complianceType: string | undefined;
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string | undefined;
  readonly object: JsonObject;
}

function entriesOf(definition: JsonObject): Entry[] {
  const entries = valueAt(definition, 'spec', 'object-templates');
  return (isJsonArray(entries) ? entries.filter(isJsonObject) : []).map((entry) => {
    const object = objectAt(entry, 'objectDefinition') ?? {};
    const literal = (field: string): string | undefined => {
      const value = stringAt(object, 'metadata', field);
      return value === '' || /\{\{|\*\*\*|\[redacted\]/.test(value ?? '') ? undefined : value;
    };
    return {
      complianceType: stringAt(entry, 'complianceType')?.toLowerCase(),
      kind: stringAt(object, 'kind') ?? '',
      namespace: literal('namespace'),
      name: literal('name'),
      object,
    };
  });
}

/** A report names objects by their resource, whose plural may change the kind's last letter. */
function namedIn(report: string): (entry: Entry) => boolean {
  const clauses = report
    .split(';')
    .filter((clause) => !/^\s*notification - /.test(clause))
    .map((clause) => {
      const { plural = '', names } = CLAUSE.exec(clause)?.groups ?? {};
      return {
        plural,
        names: names?.split(', '),
        namespaces: NAMESPACES.exec(clause)?.groups?.namespaces?.split(', '),
      };
    });
  const allows = (listed: readonly string[] | undefined, value: string | undefined): boolean =>
    !listed || value === undefined || listed.includes(value);
  return ({ kind, namespace, name }) => {
    const stem = kind.toLowerCase().slice(0, -1);
    return clauses.some(
      ({ plural, names, namespaces }) =>
        plural.startsWith(stem) &&
        plural.length <= kind.length + 'es'.length &&
        allows(names, name) &&
        allows(namespaces, namespace),
    );
  };
}

function labelOf({ kind, namespace = '', name = '*' }: Entry): string {
  return `${kind} ${keyOf({ namespace, name })}`;
}

function isAbout({ object = '' }: PlanFinding, { kind, namespace, name }: Entry): boolean {
  const [foundKind, key = ''] = object.split(' ');
  const [foundName, foundNamespace] = key.split('/').reverse();
  return (
    foundKind === kind &&
    (name ?? foundName) === foundName &&
    (namespace ?? foundNamespace) === foundNamespace
  );
}

function listingOf(document: JsonObject): Pick<Wanted, 'lines' | 'omittedLines'> {
  const lines = yamlOf(document).trimEnd().split('\n');
  return {
    lines: lines
      .slice(0, MOST_LINES)
      .map((line) => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line)),
    omittedLines: Math.max(lines.length - MOST_LINES, 0),
  };
}

/**
 * What a redacted definition asks of the objects that a report names, or of all its objects if the report names none
 * of them. It leaves out those that the plan already shows.
 */
export function wantedOf(
  definition: JsonObject,
  report: string,
  findings: readonly PlanFinding[],
): Pick<Difference, 'wanted' | 'omittedObjects'> {
  const entries = entriesOf(definition);
  const telling = findings.filter(({ action, diff }) => diff.length > 0 || action === 'delete');
  if (entries.length === 0) {
    const isShown = telling.length > 0 && telling.length === findings.length;
    return { wanted: isShown ? [] : [listingOf(objectAt(definition, 'spec') ?? {})], omittedObjects: 0 };
  }
  const named = entries.filter(namedIn(report));
  const unshown = (named.length > 0 ? named : entries).filter(
    (entry) => !telling.some((finding) => isAbout(finding, entry)),
  );
  return {
    wanted: unshown.slice(0, MOST_OBJECTS).map((entry) => ({
      object: labelOf(entry),
      complianceType: entry.complianceType,
      ...listingOf(entry.object),
    })),
    omittedObjects: Math.max(unshown.length - MOST_OBJECTS, 0),
  };
}
