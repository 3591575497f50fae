import { isListed } from './memo.js';

export type SelectorOperator = 'in' | 'notin' | 'exists' | 'absent' | 'gt' | 'lt';

export interface LabelRequirement {
  readonly key: string;
  readonly operator: SelectorOperator;
  readonly values: readonly string[];
}

/** All requirements must hold, so an empty selector matches everything. */
export type LabelSelector = readonly LabelRequirement[];

export class LabelSelectorError extends Error {}

const TOKEN = /!=|==|[!=(),<>]|[^!=(),<> \t\r\n]+/g;
const NAME = /^[A-Za-z\d](?:[\w.-]*[A-Za-z\d])?$/;
const DNS_LABEL = /^[a-z\d](?:[a-z\d-]*[a-z\d])?$/;
const NAME_RULE =
  "consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character";

const OPERATORS: ReadonlyMap<string, SelectorOperator> = new Map([
  ['in', 'in'],
  ['notin', 'notin'],
  ['=', 'in'],
  ['==', 'in'],
  ['!=', 'notin'],
  ['>', 'gt'],
  ['<', 'lt'],
]);

/** The end of the text reads as the empty token. */
class Tokens {
  readonly #reversed: string[];

  constructor(text: string) {
    this.#reversed = (text.match(TOKEN) ?? []).toReversed();
  }

  peek(): string {
    return this.#reversed.at(-1) ?? '';
  }

  next(): string {
    return this.#reversed.pop() ?? '';
  }

  accept(token: string): boolean {
    return this.peek() === token && this.next() === token;
  }

  atRequirementEnd(): boolean {
    return this.peek() === '' || this.peek() === ',';
  }
}

function isIdentifier(token: string): boolean {
  return /^[^!=(),<>]/.test(token);
}

function malformed(detail: string): LabelSelectorError {
  return new LabelSelectorError(`unable to parse requirement: ${detail}`);
}

function invalid(field: string, value: string, problem: string): LabelSelectorError {
  return malformed(`${field}: Invalid value: ${JSON.stringify(value)}: ${problem}`);
}

function keyProblem(key: string): string | undefined {
  const [name = '', prefix, ...excess] = key.split('/').reverse();
  if (excess.length > 0) {
    return `a qualified name must ${NAME_RULE} with an optional DNS subdomain prefix and '/'`;
  }
  if (prefix === '') return 'prefix part must be non-empty';
  if (prefix !== undefined && prefix.length > 253) return 'prefix part must be no more than 253 characters';
  if (prefix?.split('.').every((label) => DNS_LABEL.test(label)) === false) {
    return "prefix part a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character";
  }
  if (name === '') return 'name part must be non-empty';
  if (name.length > 63) return 'name part must be no more than 63 characters';
  return NAME.test(name) ? undefined : `name part must ${NAME_RULE}`;
}

function integerOf(text: string): bigint | undefined {
  const value = /^[+-]?\d+$/.test(text) ? BigInt(text) : undefined;
  return value !== undefined && BigInt.asIntN(64, value) === value ? value : undefined;
}

function valueProblem(value: string, operator: SelectorOperator): string | undefined {
  if (value.length > 63) return 'must be no more than 63 characters';
  if ((operator === 'gt' || operator === 'lt') && integerOf(value) === undefined) {
    return "for 'Gt', 'Lt' operators, the value must be an integer";
  }
  return value === '' || NAME.test(value)
    ? undefined
    : `a valid label must be an empty string or ${NAME_RULE}`;
}

function checkKey(key: string): void {
  const problem = keyProblem(key);
  if (problem !== undefined) throw invalid('<nil>', key, problem);
}

/** Throws `LabelSelectorError` for a key or value that no label can have. */
export function checkRequirement(requirement: LabelRequirement): LabelRequirement {
  const { key, operator, values } = requirement;
  checkKey(key);
  values.forEach((value, index) => {
    const errorMessage = valueProblem(value, operator);
    if (errorMessage !== undefined) throw invalid(`values[${index}][${key}]`, value, errorMessage);
  });
  return requirement;
}

function parseSingleValue(tokens: Tokens): string {
  if (tokens.atRequirementEnd()) return '';
  const value = tokens.next();
  if (!isIdentifier(value)) throw malformed(`found '${value}', expected: identifier`);
  return value;
}

/** A value that is left out, as in `()` or `(a,)`, is the empty string. */
function parseValueSet(tokens: Tokens): string[] {
  if (!tokens.accept('(')) throw malformed(`found '${tokens.peek()}' expected: '('`);
  const values: string[] = [];
  do values.push(isIdentifier(tokens.peek()) ? tokens.next() : '');
  while (tokens.accept(','));
  if (tokens.accept(')')) return values;
  const expected = values.at(-1) === '' ? "',', ')' or identifier" : "',' or ')'";
  throw malformed(`found '${tokens.peek()}', expected: ${expected}`);
}

function parseRequirement(tokens: Tokens): LabelRequirement {
  const negated = tokens.accept('!');
  const key = tokens.next();
  if (!isIdentifier(key)) throw malformed(`found '${key}', expected: identifier`);
  checkKey(key);
  if (negated || tokens.atRequirementEnd())
    return { key, operator: negated ? 'absent' : 'exists', values: [] };

  const symbol = tokens.next();
  const operator = OPERATORS.get(symbol);
  if (operator === undefined) throw malformed(`found '${symbol}', expected: in, notin, =, ==, !=, gt, lt`);
  const values = isIdentifier(symbol) ? parseValueSet(tokens) : [parseSingleValue(tokens)];
  return checkRequirement({ key, operator, values });
}

/** Reads the syntax of `kubectl get -l`, and throws `LabelSelectorError` on anything else. */
export function parseLabelSelector(text: string): LabelSelector {
  const tokens = new Tokens(text);
  const requirements: LabelRequirement[] = [];
  if (tokens.peek() === '') return requirements;
  do {
    const first = tokens.peek();
    if (first !== '!' && !isIdentifier(first)) {
      const expected = requirements.length > 0 ? "identifier after ','" : "!, identifier, or 'end of string'";
      throw new LabelSelectorError(`found '${first}', expected: ${expected}`);
    }
    requirements.push(parseRequirement(tokens));
  } while (tokens.accept(','));
  if (tokens.peek() !== '') {
    throw new LabelSelectorError(`found '${tokens.peek()}', expected: ',' or 'end of string'`);
  }
  return requirements;
}

function holds({ operator, values }: LabelRequirement, label: string | undefined): boolean {
  if (label === undefined) return operator === 'absent' || operator === 'notin';
  if (operator === 'exists' || operator === 'absent') return operator === 'exists';
  if (operator === 'in' || operator === 'notin') return isListed(values, label) === (operator === 'in');
  const [actual, bound] = [integerOf(label), integerOf(values[0] ?? '')];
  if (actual === undefined || bound === undefined) return false;
  return operator === 'gt' ? actual > bound : actual < bound;
}

export function matchesLabels(
  selector: LabelSelector,
  labels: Readonly<Record<string, string>> = {},
): boolean {
  return selector.every((requirement) =>
    holds(requirement, Object.hasOwn(labels, requirement.key) ? labels[requirement.key] : undefined),
  );
}
