import { isAbsolute, relative, sep } from 'node:path';
import ignore, { type Ignore } from 'ignore';

/** A shell completes a path with `./` or from the root, and `.gitignore` knows neither form. */
function asRule(pattern: string): string {
  const inWorkingFolder = process.cwd() + sep;
  if (pattern.startsWith(inWorkingFolder)) return `/${pattern.slice(inWorkingFolder.length)}`;
  return pattern.replace(/^(!?)\.\//, '$1/');
}

function matcherOf(patterns: readonly string[]): Ignore {
  return ignore.default({ ignorecase: false, allowRelativePaths: true }).add(patterns.map(asRule));
}

/** The patterns of `--exclude`, which are written as in `.gitignore`. */
export class Exclusions {
  readonly #all: Ignore;
  readonly #unused: Map<string, Ignore>;

  constructor(patterns: readonly string[]) {
    this.#all = matcherOf(patterns);
    const excluding = patterns.filter((pattern) => !pattern.startsWith('!'));
    this.#unused = new Map(excluding.map((pattern) => [pattern, matcherOf([pattern])]));
  }

  /** A pattern may start from the folder that is being read, or from the working folder. */
  covers(root: string, path: string, isFolder: boolean): boolean {
    const spellings = [relative(root, path), relative('.', path)]
      .filter((spelling) => spelling !== '' && !isAbsolute(spelling))
      .map((spelling) => spelling.split(sep).join('/') + (isFolder ? '/' : ''));
    for (const [pattern, matcher] of this.#unused)
      if (spellings.some((spelling) => matcher.ignores(spelling))) this.#unused.delete(pattern);
    const verdicts = spellings.map((spelling) => this.#all.test(spelling));
    return verdicts.some(({ ignored }) => ignored) && !verdicts.some(({ unignored }) => unignored);
  }

  /** The patterns that have matched nothing so far. */
  unused(): string[] {
    return [...this.#unused.keys()];
  }
}
