import type { TemplateOptions } from '../environment.js';
import { TemplateError } from '../template-error.js';
import { builtIns } from './built-ins.js';
import { certificates } from './certificates.js';
import { comparisons } from './comparisons.js';
import { conversions } from './conversions.js';
import { dates } from './dates.js';
import { decimals } from './decimals.js';
import { dicts } from './dicts.js';
import { encodings } from './encodings.js';
import { hubData } from './hub-data.js';
import { hubObjects } from './hub-objects.js';
import { layout } from './layout.js';
import { lists } from './lists.js';
import { logic } from './logic.js';
import { network } from './network.js';
import { numbers } from './numbers.js';
import { passwords } from './passwords.js';
import { paths } from './paths.js';
import { random } from './random.js';
import { regularExpressions } from './regular-expressions.js';
import { ANY, variadic, type TemplateFunction } from './signature.js';
import { stringLists } from './string-lists.js';
import { strings } from './strings.js';
import { urls } from './urls.js';
import { versions } from './versions.js';
import { wordCase } from './word-case.js';

export const FUNCTIONS: ReadonlyMap<string, TemplateFunction> = new Map(
  [
    builtIns,
    certificates,
    comparisons,
    conversions,
    dates,
    decimals,
    dicts,
    encodings,
    hubData,
    hubObjects,
    layout,
    lists,
    logic,
    network,
    numbers,
    passwords,
    paths,
    random,
    regularExpressions,
    stringLists,
    strings,
    urls,
    versions,
    wordCase,
  ].flatMap((family) => Object.entries(family)),
);

const ALWAYS_DENIED: readonly string[] = ['env', 'expandenv'];

/** A denied name parses, takes any arguments, and fails only when it is called. */
function denied(name: string, verdict: string): TemplateFunction {
  return variadic([], ANY, () => {
    throw new TemplateError(`use of denylisted template function: function '${name}' is ${verdict}`);
  });
}

export function findFunction(
  name: string,
  { denylist, allowDnsLookups = false }: TemplateOptions,
): TemplateFunction | undefined {
  if (ALWAYS_DENIED.includes(name)) return denied(name, 'considered a security risk');
  const refused = denylist.includes(name) || (!allowDnsLookups && Object.hasOwn(network, name));
  return refused ? denied(name, 'not allowed') : FUNCTIONS.get(name);
}
