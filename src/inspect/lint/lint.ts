import { stringAt } from '../../api/json.js';
import { CLUSTER_GROUP, groupOf, MAINTENANCE_WINDOWS, OWN_GROUP, POLICY_GROUP } from '../../api/resources.js';
import type { ManifestError, Manifest, Omission } from '../source/manifests/manifest.js';
import { isPolicy } from '../source/manifests/objects.js';
import { groupProblem } from '../source/manifests/names.js';
import { readManifests, type ReadOptions } from '../source/manifests/read.js';
import { checkDependencies } from './dependencies.js';
import { error, findingOf, warning, type LintFinding, type Problem, type LintedObject } from './finding.js';
import { checkOperatorPolicy } from './operator-policy.js';
import { checkInventory, Inventory } from './references.js';
import { checkRollouts } from './rollouts.js';
import { checkSchema } from './schema/check.js';
import { CrdCatalog, type Crd } from './schema/crds.js';
import { checkSilences, silencesOf } from './silences.js';
import { checkTemplateNames } from './template-names.js';
import { uncheckedKindsOf } from './unchecked.js';

/** Kinds of the policy group whose CRDs are others'. */
const FOREIGN_KINDS: readonly string[] = ['IamPolicy', 'PolicyGenerator'];

const COMMON_KINDS: readonly string[] = ['Policy', 'PolicySet', 'PlacementBinding', 'PolicyAutomation'];
const LOOSELY: Intl.CollatorOptions = { sensitivity: 'base', ignorePunctuation: true };

interface LintOptions extends Omit<ReadOptions, 'onRefused' | 'onOmitted'> {
  /** For objects that name none. */
  readonly namespace?: string;
  readonly onProgress?: (checked: number, total: number) => void;
}

export interface LintReport {
  readonly objects: number;
  /** By file and position. */
  readonly findings: readonly LintFinding[];
  /** How many more findings there would be without the objects' annotations. */
  readonly silenced: number;
  readonly policies: number;
  readonly omissions: readonly Omission[];
  /** The kinds of templates whose spec only a member's controller can judge. */
  readonly uncheckedKinds: readonly string[];
}

function subjectOf(manifest: Manifest, crds: CrdCatalog, defaultNamespace = ''): LintedObject {
  const { object } = manifest;
  const group = groupOf({ apiVersion: stringAt(object, 'apiVersion') ?? '' });
  const kind = stringAt(object, 'kind') ?? '';
  const isClusterScoped = crds.find(group, kind)?.namespaced === false;
  const namespace = isClusterScoped ? '' : stringAt(object, 'metadata', 'namespace') || defaultNamespace;
  const name = stringAt(object, 'metadata', 'name') ?? '';
  return { ...manifest, group, kind, namespace, name, silences: silencesOf(object) };
}

/** Each kind's checks are loaded when one is met, since loading takes longer than checking. */
async function checkKind(subject: LintedObject, crd: Crd | undefined): Promise<Problem[]> {
  const { group, kind, object } = subject;
  if (group === CLUSTER_GROUP && kind === 'Placement')
    return (await import('./placement.js')).checkPlacement(subject);
  if (group === OWN_GROUP && kind === MAINTENANCE_WINDOWS.kind)
    return (await import('./windows.js')).checkWindow(object, Date.now());
  const misspelt = groupProblem(object);
  if (misspelt) return [error('unknown-kind', ['apiVersion'], misspelt)];
  if (group !== POLICY_GROUP) return [];
  if (kind === 'Policy') return (await import('./policy.js')).checkPolicy(subject);
  if (kind === 'PolicySet') return (await import('./policy.js')).checkPolicySet(subject);
  if (kind === 'ConfigurationPolicy') return (await import('./policy.js')).checkConfiguration(object);
  if (kind === 'CertificatePolicy')
    return (await import('./certificate-policy.js')).checkCertificatePolicy(object);
  if (kind === 'OperatorPolicy') return checkOperatorPolicy(object);
  if (crd || FOREIGN_KINDS.includes(kind)) return [];
  const meant = COMMON_KINDS.find((known) => kind.localeCompare(known, 'en', LOOSELY) === 0);
  if (meant) return [error('unknown-kind', ['kind'], `the kind must be spelt ${meant}`)];
  return [
    warning('unknown-kind', ['kind'], `${kind} is not a known kind of ${group}, so it was not checked`),
  ];
}

function checkNamespace({ namespace }: LintedObject, wanted: string | undefined): Problem[] {
  if (!wanted || !namespace || namespace === wanted) return [];
  return [
    error(
      'namespace-mismatch',
      ['metadata', 'namespace'],
      `kubectl refuses to apply it with --namespace ${wanted}`,
    ),
  ];
}

function findingOfRefusal({ file, position = { line: 1, column: 1 }, reason }: ManifestError): LintFinding {
  return { file, ...position, severity: 'error', rule: 'unreadable-file', message: reason };
}

function inOrder(findings: readonly LintFinding[]): LintFinding[] {
  const distinct = new Map(findings.map((finding) => [JSON.stringify(finding), finding]));
  return [...distinct.values()].sort(
    (a, b) => Number(a.file > b.file) - Number(a.file < b.file) || a.line - b.line || a.column - b.column,
  );
}

/** Checks files without a cluster. A path that does not exist throws, and any other error is a finding. */
export async function lint(paths: readonly string[], options: LintOptions = {}): Promise<LintReport> {
  const findings: LintFinding[][] = [];
  const omissions: Omission[] = [];
  const manifests = await readManifests(paths, {
    ...options,
    onOmitted: (omission) => omissions.push(omission),
    onRefused: (refusal) => findings.push([findingOfRefusal(refusal)]),
  });
  const crds = new CrdCatalog();
  const subjects = manifests.map((manifest) => subjectOf(manifest, crds, options.namespace));
  for (const [index, subject] of subjects.entries()) {
    options.onProgress?.(index, subjects.length);
    const crd = crds.find(subject.group, subject.kind);
    const problems = [
      ...(crd
        ? [...checkNamespace(subject, options.namespace), ...(await checkSchema(subject.object, crd))]
        : []),
      ...(await checkKind(subject, crd)),
      ...checkSilences(subject.object),
    ];
    findings.push(problems.map((problem) => findingOf(subject, problem)));
  }
  const inventory = new Inventory(subjects);
  findings.push(
    checkInventory(inventory),
    checkTemplateNames(inventory.current('Policy')),
    checkDependencies(inventory),
    checkRollouts(inventory),
  );
  const all = inOrder(findings.flat());
  const reported = all.filter(({ silenced }) => !silenced);
  return {
    objects: subjects.length,
    findings: reported,
    silenced: all.length - reported.length,
    policies: subjects.filter(isPolicy).length,
    omissions,
    uncheckedKinds: uncheckedKindsOf(subjects),
  };
}
