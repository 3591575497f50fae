import { Environment, type ASTNode, type ParseResult } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import type { Cluster } from '../cluster.js';
import { Misconfiguration } from '../misconfiguration.js';
import type { CelTest, ScoreLookup } from '../predicates.js';
import { addLibrary, compilePattern, toCel } from './library.js';
import { Meter, metered } from './meter.js';

const MAX_EXPRESSION_LENGTH = 10_000;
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
function checkPatterns(part: ASTNode | ASTNode['args'] | readonly unknown[]): void {
  if (typeof part !== 'object' || part === null) return;
  if (Array.isArray(part)) {
    for (const item of part) if (isNode(item) || Array.isArray(item)) checkPatterns(item);
  } else if (isNode(part)) {
    if ((part.op === 'rcall' || part.op === 'call') && PATTERN_FUNCTIONS.has(part.args[0])) {
      const pattern = part.op === 'rcall' ? part.args[2][0] : part.args[1][1];
      if (pattern?.op === 'value' && typeof pattern.args === 'string') compilePattern(pattern.args);
    }
    checkPatterns(part.args);
  }
}

function isNode(value: unknown): value is ASTNode {
  return typeof value === 'object' && value !== null && 'op' in value;
}

function passes(program: ParseResult, cluster: Cluster, scoreOf: ScoreLookup): boolean {
  if (!variables.has(cluster)) variables.set(cluster, toCel(cluster.object));
  subject = { name: cluster.name, scoreOf };
  meter.reset();
  try {
    return program({ managedCluster: variables.get(cluster) }) === true;
  } catch {
    return false;
  } finally {
    subject = undefined;
  }
}

function compile(expression: string): CelTest {
  if (expression.length > MAX_EXPRESSION_LENGTH)
    throw new Error(`an expression can have at most ${MAX_EXPRESSION_LENGTH} characters`);
  const { ast } = checked(expression);
  checkPatterns(ast);
  const source = metered(ast);
  const program = checked(source);
  const results = source.includes('.scores(') ? undefined : new WeakMap<Cluster, boolean>();
  return (cluster, scoreOf) => {
    const known = results?.get(cluster);
    if (known !== undefined) return known;
    const result = passes(program, cluster, scoreOf);
    // The limit is ours, so reaching it must not withdraw a policy from the cluster.
    if (meter.exhausted)
      throw new Misconfiguration(
        `Predicate:cost limit exceeded on the cluster ${cluster.name}: ${expression}`,
      );
    results?.set(cluster, result);
    return result;
  };
}

const compiled = new LRUCache<string, CelTest>({ max: 500, memoMethod: compile });

/** An error while it runs, such as a missing key, or a result other than true excludes the cluster. */
export function compileCel(expression: string): CelTest {
  return compiled.memo(expression);
}
