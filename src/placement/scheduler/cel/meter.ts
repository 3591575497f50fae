import type { ASTNode } from '@marcbachmann/cel-js';

const COST_LIMIT = 200_000;
const CHARACTERS_PER_STEP = 16;

/** The functions whose first argument names a variable. */
const MACROS: ReadonlySet<string> = new Set(['all', 'exists', 'exists_one', 'map', 'filter', 'bind']);
const NAMESPACES: ReadonlySet<string> = new Set(['cel', 'optional']);
/** The library's own can backtrack, or build a huge string in one step. */
const REPLACED: ReadonlyMap<string, string> = new Map([
  ['matches', 'matchesRe2'],
  ['join', 'joinMetered'],
]);
/** A timestamp's getters, whose argument is a time zone. */
const ZONED = /^get[A-Z]/;
export const COST_OF_TIME_ZONE = 500;
/** These go on after an error in an operand, so one evaluation can make thousands of errors. */
const FORGIVING: ReadonlySet<string> = new Set(['all', 'exists', '||', '&&']);
const COST_OF_ERROR = 40;

/** What one evaluation may still spend: a unit for each value that it handles, and for each character. */
export class Meter {
  #left = COST_LIMIT;
  #characters = 0;

  get exhausted(): boolean {
    return this.#left < 0;
  }

  /** What the evaluation counts for in its Placement's budget, where characters cost less than values. */
  get steps(): number {
    const spent = COST_LIMIT - Math.max(this.#left, 0);
    return Math.ceil(
      Math.max(spent - this.#characters, 0) + Math.min(this.#characters, COST_LIMIT) / CHARACTERS_PER_STEP,
    );
  }

  reset(): void {
    this.#characters = 0;
    this.#left = COST_LIMIT;
  }

  spend(cost: number): void {
    this.#left -= cost;
    if (this.exhausted) throw new RangeError('cost limit exceeded');
  }

  /** Charges for an error, which `settle` takes back if there was none. */
  attempt(): void {
    this.spend(COST_OF_ERROR);
  }

  settle(): void {
    if (!this.exhausted) this.#left += COST_OF_ERROR;
  }

  weigh(value: unknown): void {
    const characters = typeof value === 'string' || value instanceof Uint8Array ? value.length : 0;
    this.#characters += characters;
    this.spend(characters + 1);
    if (Array.isArray(value) || value instanceof Map) for (const item of value.values()) this.weigh(item);
    else if (typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype)
      for (const item of Object.values(value)) this.weigh(item);
  }
}

/** The library has no limit on cost, so an expression is rewritten to pass each value through `metered`. */
export function metered(node: ASTNode): string {
  return `metered(${print(node)})`;
}

/** The library evaluates a call's last argument first. */
function operandOf(operation: string, node: ASTNode): string {
  return FORGIVING.has(operation) ? `meteredAttempt(${print(node)}, attempt())` : metered(node);
}

/** Selecting a field costs nothing, so what it is selected from is not weighed. */
function base(node: ASTNode): string {
  return ['id', '.', '.?', '[]', '[?]'].includes(node.op) ? print(node) : metered(node);
}

function print(node: ASTNode): string {
  switch (node.op) {
    case 'value':
      return node.input.slice(node.start, node.end);
    case 'id':
      return node.args;
    case '.':
    case '.?':
      return `${base(node.args[0])}${node.op}${node.args[1]}`;
    case '[]':
    case '[?]':
      return `${base(node.args[0])}${node.op.slice(0, -1)}${metered(node.args[1])}]`;
    case 'call': {
      const [name, args] = node.args;
      return `${name}(${args.map(name === 'has' ? print : metered).join(', ')})`;
    }
    case 'rcall': {
      const [name, receiver, args] = node.args;
      const isFree = receiver.op === 'id' && (NAMESPACES.has(receiver.args) || name === 'scores');
      const printed = args.map((arg, index) =>
        index === 0 && MACROS.has(name) ? print(arg) : operandOf(name, arg),
      );
      if (ZONED.test(name) && printed.length === 1) printed[0] = `meteredZone(${printed.join()})`;
      return `${isFree ? print(receiver) : metered(receiver)}.${REPLACED.get(name) ?? name}(${printed.join(', ')})`;
    }
    case 'list':
      return `[${node.args.map(metered).join(', ')}]`;
    case 'map':
      return `{${node.args.map((entry) => entry.map(metered).join(': ')).join(', ')}}`;
    case '?:':
      return `${metered(node.args[0])} ? ${metered(node.args[1])} : ${metered(node.args[2])}`;
    case '!_':
    case '-_':
      return `${node.op.charAt(0)}${metered(node.args)}`;
    default:
      return node.args.map((arg) => operandOf(node.op, arg)).join(` ${node.op} `);
  }
}
