import { objectAt, stringAt, type JsonObject } from '../../../api/json.js';
import { compileDefinition, stringsIn } from '../../../templates/compile.js';
import { isTemplate } from '../../../templates/handlebars/scan.js';
import { CLUSTER_LABELS } from '../../../templates/root-context.js';
import { error, warning, type Problem, type LintedObject } from '../finding.js';
import { OPTIONS, type Action, type Call } from './calls.js';
import { goActions } from './go-actions.js';
import { handlebarsActions } from './handlebars-actions.js';
import { problemOf } from './places.js';
import { checkScope, type Scope } from './scope.js';
import { tryRender, type HubOutput, type Trial } from './trial.js';

const REFUSED_FUNCTIONS: readonly string[] = ['env', 'expandenv'];
/** After these, nothing is left of a secret to read. */
const CONCEALING_FUNCTIONS =
  /^(?:protect|sha\d+sum|adler32sum|bcrypt|htpasswd|len|empty|hasKey|keys|eq|ne|not|ternary)$/;
const FAILS_ON_ANY_DATA = /wrong number of args|can't evaluate field \w+ in type (?:struct|propagator|\*)/;
const OUT_OF_SCOPE = /namespace argument is restricted|cluster-scoped resource .* is not allowed/;
const IN_CLEAR = warning(
  'secret-in-clear',
  [],
  "lookup does not encrypt, so the Secret's data would stand in clear in every replica: pipe it to protect, or use fromSecret",
);

interface HubCheck extends HubOutput {
  readonly problems: readonly Problem[];
}

function readsSecret({ name, args }: Call): boolean {
  return name === 'lookup' && args[1] === 'Secret';
}

function printsSecret({ prints, calls, fields }: Action): boolean {
  const takesData = fields.includes('data') || calls.some(({ args }) => args.includes('data'));
  return (
    prints &&
    takesData &&
    calls.some(readsSecret) &&
    !calls.some(({ name }) => CONCEALING_FUNCTIONS.test(name))
  );
}

function checkAction(action: Action, scope: Scope): Problem[] {
  return [
    ...action.calls.flatMap((call) => checkScope(call, scope)),
    ...action.calls
      .filter(({ name }) => REFUSED_FUNCTIONS.includes(name))
      .map(({ name }) => error('unknown-function', [], `function "${name}" is always refused`)),
    ...(printsSecret(action) ? [IN_CLEAR] : []),
  ].map((problem) => ({ ...problem, ...action.place() }));
}

/** What only a run shows: values that pass through variables, and arguments that are computed. */
function checkTrial(
  { result, readStandIns }: Trial,
  definition: JsonObject,
  actions: readonly Action[],
  scope: Scope,
): Problem[] {
  if (result.kind === 'rendered') {
    const place = actions.find(({ calls }) => calls.some(readsSecret))?.place();
    return result.exposedSecrets.length > 0 ? [{ ...IN_CLEAR, ...place }] : [];
  }
  if (result.kind === 'transient') return [];
  const problem = problemOf(result.message, definition);
  if (FAILS_ON_ANY_DATA.test(problem.message)) return [{ ...problem, rule: 'template-failure' }];
  if (readStandIns) return [];
  if (!OUT_OF_SCOPE.test(problem.message))
    return [{ ...problem, rule: 'template-failure', severity: 'warning' }];
  return scope.namespace ? [{ ...problem, rule: 'lookup-out-of-scope', severity: 'warning' }] : [];
}

function outputOf({ result }: Trial): JsonObject | undefined {
  return result.kind === 'rendered' ? result.definition : undefined;
}

function stringsAt(policy: JsonObject, field: string): Record<string, string> {
  const map = objectAt(policy, 'metadata', field) ?? {};
  return Object.fromEntries(Object.keys(map).map((key) => [key, stringAt(map, key) ?? '']));
}

export async function checkHubTemplates(
  definition: JsonObject,
  { object, name, namespace }: LintedObject,
): Promise<HubCheck> {
  const compiled = compileDefinition(definition, OPTIONS);
  if (!compiled) return { problems: [] };
  if (compiled.syntaxError !== undefined) return { problems: [problemOf(compiled.syntaxError, definition)] };

  const scope = {
    namespace,
    hasAccount: Boolean(stringAt(object, 'spec', 'hubTemplateOptions', 'serviceAccountName')),
  };
  const actions = stringsIn(definition).some(isTemplate)
    ? handlebarsActions(definition)
    : goActions(definition);
  const parsed = actions.flatMap((action) => checkAction(action, scope));
  const policy = {
    name,
    namespace: namespace || 'default',
    labels: stringsAt(object, 'labels'),
    annotations: stringsAt(object, 'annotations'),
  };
  const tryWith = (hasLabels: boolean): Promise<Trial> =>
    tryRender(compiled, definition, policy, { hasAccount: scope.hasAccount, hasLabels });
  const trial = await tryWith(true);
  const readsLabels = stringsIn(definition).some((text) => text.includes(CLUSTER_LABELS));
  const tried = checkTrial(trial, definition, actions, scope).filter(({ rule }) =>
    parsed.every(
      (known) => known.rule !== rule && (rule !== 'template-failure' || known.severity !== 'error'),
    ),
  );
  return {
    problems: [...parsed, ...tried],
    rendered: outputOf(trial),
    unlabelled: readsLabels ? outputOf(await tryWith(false)) : undefined,
  };
}
