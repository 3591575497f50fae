import { Environment, type ASTNode, type ParseResult } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import type { Cluster } from '../../../api/managed-cluster.js';
import type { PlacementBudget } from '../budget.js';
import { Misconfiguration } from '../misconfiguration.js';
import type { CelTest, ScoreLookup } from '../selector-tools.js';
import { addLibrary, compilePattern, toCel } from './library.js';
import { COST_OF_TIME_ZONE, Meter, metered } from './meter.js';

const MAX_EXPRESSION_LENGTH = 10_000;
/** Of all the expressions that stay compiled. */
const MAX_KEPT_STEPS = 10_000_000;
const STEPS_PER_EXPRESSION = 500;
const STEPS_PER_CHARACTER = 20;
const STEPS_PER_INSTRUCTION = 5;
const STEPS_PER_EVALUATION = 10;
const STEPS_PER_ERROR = 100;
const PATTERN_FUNCTIONS: ReadonlySet<string> = new Set(['matches', 'find', 'findAll']);

// Evaluation is synchronous, so one meter and one subject serve all expressions.
const meter = new Meter();
let subject: { readonly name: string; readonly scoreOf: ScoreLookup } | undefined;

const env = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
  .registerVariable('managedCluster', 'map<string, dyn>')
  .registerFunction('metered(dyn): dyn', (value: unknown) => {
    meter.weigh(value);
    return value;
  })
  .registerFunction('attempt(): bool', () => {
    meter.attempt();
    return true;
  })
  .registerFunction('meteredAttempt(dyn, bool): dyn', (value: unknown) => {
    meter.settle();
    meter.weigh(value);
    return value;
  })
  .registerFunction('meteredZone(string): string', (zone: string) => {
    meter.spend(COST_OF_TIME_ZONE);
    return zone;
  })
  .registerFunction('map.scores(string): list<dyn>', (_cluster: unknown, name: string) => {
    const score = subject?.scoreOf(subject.name, name);
    // An empty list would pass a test such as `all`, and so select a cluster that has no score.
    if (!score) throw new Error(`the cluster has no AddOnPlacementScore ${name}`);
    return toCel(score.items);
  });
addLibrary(env, meter);

const variables = new WeakMap<Cluster, unknown>();

function checked(source: string): ParseResult {
  const program = env.parse(source);
  const { error, type = 'dyn' } = program.check();
  if (error) throw error;
  if (type !== 'bool' && type !== 'dyn') throw new Error(`the expression gives ${type}, not bool`);
  return program;
}

/** A mistyped pattern would otherwise fail on each cluster, and so exclude them all. */
function checkPatterns(
  part: ASTNode | ASTNode['args'] | readonly unknown[],
  spend: (steps: number) => void,
): void {
  if (typeof part !== 'object' || part === null) return;
  if (Array.isArray(part)) {
    for (const item of part) if (isNode(item) || Array.isArray(item)) checkPatterns(item, spend);
  } else if (isNode(part)) {
    if ((part.op === 'rcall' || part.op === 'call') && PATTERN_FUNCTIONS.has(part.args[0])) {
      const pattern = part.op === 'rcall' ? part.args[2][0] : part.args[1][1];
      if (pattern?.op === 'value' && typeof pattern.args === 'string')
        spend(compilePattern(pattern.args).programSize() * STEPS_PER_INSTRUCTION);
    }
    checkPatterns(part.args, spend);
  }
}

function isNode(value: unknown): value is ASTNode {
  return typeof value === 'object' && value !== null && 'op' in value;
}

interface Evaluation {
  readonly passes: boolean;
  readonly steps: number;
}

function evaluate(program: ParseResult, cluster: Cluster, scoreOf: ScoreLookup): Evaluation {
  if (!variables.has(cluster)) variables.set(cluster, toCel(cluster.object));
  subject = { name: cluster.name, scoreOf };
  meter.reset();
  // `all` and `||` go on after an error, so one evaluation can make thousands, whose stacks are most of their cost.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    const passes = program({ managedCluster: variables.get(cluster) }) === true;
    return { passes, steps: STEPS_PER_EVALUATION + meter.steps };
  } catch {
    return { passes: false, steps: STEPS_PER_ERROR + meter.steps };
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
    subject = undefined;
  }
}

interface Compiled {
  readonly test: CelTest;
  readonly steps: number;
}

function compile(expression: string, budget: PlacementBudget): Compiled {
  if (expression.length > MAX_EXPRESSION_LENGTH)
    throw new Error(`an expression can have at most ${MAX_EXPRESSION_LENGTH} characters`);
  let steps = 0;
  const spend = (more: number): void => {
    steps += more;
    budget.spend(more);
  };
  spend(STEPS_PER_EXPRESSION + expression.length * STEPS_PER_CHARACTER);
  const { ast } = checked(expression);
  checkPatterns(ast, spend);
  return { test: testOf(expression, metered(ast)), steps };
}

function testOf(expression: string, source: string): CelTest {
  const program = checked(source);
  // A fleet has many results, so each is one number: its steps, negated if the cluster did not pass.
  const results = source.includes('.scores(') ? undefined : new WeakMap<Cluster, number>();
  return (cluster, { scoreOf, budget }) => {
    const known = results?.get(cluster);
    if (known !== undefined) {
      budget.spend(Math.abs(known), 1);
      return known > 0;
    }
    const { passes, steps } = evaluate(program, cluster, scoreOf);
    if (!meter.exhausted) results?.set(cluster, passes ? steps : -steps);
    budget.spend(steps);
    // The limit is ours, so reaching it must not withdraw a policy from the cluster.
    if (meter.exhausted)
      throw new Misconfiguration(
        `Predicate:cost limit exceeded on the cluster ${cluster.name}: ${expression}`,
      );
    return passes;
  };
}

const compiled = new LRUCache<string, Compiled>({
  max: 500,
  maxSize: MAX_KEPT_STEPS,
  sizeCalculation: ({ steps }) => steps,
});

/** An error while it runs, such as a missing key, or a result other than true excludes the cluster. */
export function compileCel(expression: string, budget: PlacementBudget): CelTest {
  const known = compiled.get(expression);
  if (known) budget.spend(known.steps, 1);
  const entry = known ?? compile(expression, budget);
  if (!known) compiled.set(expression, entry);
  return entry.test;
}
