import type { Bytes } from '../go/values/bytes.js';
import { SizedInteger, Struct, typeOf, type Value } from '../go/values/value.js';
import type { Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';
import { checkIdentifiers, compareVersions, formatVersion, type Version } from './version.js';

const POINTER = '*semver.Version';

type Getter = (self: VersionValue) => Value;

const uint64 = (value: bigint): SizedInteger => new SizedInteger('uint64', value);
const next = (value: bigint): bigint => BigInt.asUintN(64, value + 1n);
const RELEASE = { prerelease: '', metadata: '' } as const;

const GETTERS: ReadonlyMap<string, Getter> = new Map<string, Getter>([
  ['Major', ({ version }) => uint64(version.major)],
  ['Minor', ({ version }) => uint64(version.minor)],
  ['Patch', ({ version }) => uint64(version.patch)],
  ['Prerelease', ({ version }) => version.prerelease],
  ['Metadata', ({ version }) => version.metadata],
  ['Original', ({ original }) => original],
  ['String', (self) => self.toText()],
  ['IncMajor', (self) => self.with({ ...RELEASE, major: next(self.version.major), minor: 0n, patch: 0n })],
  ['IncMinor', (self) => self.with({ ...RELEASE, minor: next(self.version.minor), patch: 0n })],
  // The next patch after a pre-release is its release.
  [
    'IncPatch',
    (self) => self.with(self.version.prerelease ? RELEASE : { ...RELEASE, patch: next(self.version.patch) }),
  ],
]);

type ConstraintResult = (order: number) => Value;

const COMPARISONS: ReadonlyMap<string, ConstraintResult> = new Map<string, ConstraintResult>([
  ['Compare', (order) => BigInt(order)],
  ['Equal', (order) => order === 0],
  ['LessThan', (order) => order < 0],
  ['LessThanEqual', (order) => order <= 0],
  ['GreaterThan', (order) => order > 0],
  ['GreaterThanEqual', (order) => order >= 0],
]);

const SETTERS: ReadonlyMap<string, 'prerelease' | 'metadata'> = new Map([
  ['SetPrerelease', 'prerelease'],
  ['SetMetadata', 'metadata'],
] as const);

function wrongType(expected: string, value: Value): TemplateError {
  return new TemplateError(`wrong type for value; expected ${expected}; got ${typeOf(value)}`);
}

/** What `semver` returns. Its methods charge the budget of the render that made it. */
export class VersionValue extends Struct {
  readonly #budget: Budget;

  constructor(
    readonly version: Version,
    readonly original: Bytes,
    budget: Budget,
    readonly type: string = POINTER,
  ) {
    super();
    this.#budget = budget;
  }

  toText(): Bytes {
    return formatVersion(this.version);
  }

  toData(): Bytes {
    return this.toText();
  }

  /** In Go a derived version is a struct, not a pointer to one. */
  with(changes: Partial<Version>): VersionValue {
    const version = { ...this.version, ...changes };
    const original = (this.original.startsWith('v') ? 'v' : '') + formatVersion(version);
    return new VersionValue(version, original, this.#budget, POINTER.slice(1));
  }

  member(name: string, args: readonly Value[]): Value | undefined {
    const [getter, verdict, part] = [GETTERS.get(name), COMPARISONS.get(name), SETTERS.get(name)];
    if ((getter ?? verdict ?? part) === undefined) return undefined;
    const wanted = getter === undefined ? 1 : 0;
    if (args.length !== wanted) {
      throw new TemplateError(`wrong number of args for ${name}: want ${wanted} got ${args.length}`);
    }
    this.#budget.step(this.original.length);
    const [argument = null] = args;
    if (verdict !== undefined) return verdict(this.#compare(argument));
    return part === undefined ? getter?.(this) : this.#set(part, argument);
  }

  #compare(other: Value): number {
    if (!(other instanceof VersionValue)) throw wrongType(POINTER, other);
    this.#budget.step(other.original.length);
    return compareVersions(this.version, other.version);
  }

  #set(part: 'prerelease' | 'metadata', text: Value): VersionValue {
    if (typeof text !== 'string') throw wrongType('string', text);
    this.#budget.step(text.length);
    checkIdentifiers(text, part);
    return this.with({ [part]: text });
  }
}
