import { toBytes } from '../go/values/bytes.js';
import type { Value } from '../go/values/value.js';
import { checkDepth } from '../limits.js';
import { locate, TemplateError } from '../template-error.js';
import { PipelineWriter, unexpected } from './pipeline.js';
import { describePosition, type Action, type Segment } from './scan.js';

/** A `<<hub` template in Handlebars' own syntax. */
export interface Translation {
  readonly code: string;
  readonly literals: readonly Value[];
  /** Where the action on this line of `code` starts in the source. No two start on one line. */
  offsetOfLine(line: number): number;
}

/** Text gives up the characters that Handlebars would act on. None is white space, so trimming still works. */
const ESCAPE = '\ue000';
const ESCAPED = `{}\\\0${ESCAPE}`;

function escapeText(text: string): string {
  return text.replace(/[{}\\\0\ue000]/g, (character) => `${ESCAPE}${ESCAPED.indexOf(character)}`);
}

export function unescapeText(text: string): string {
  return text.replace(/\ue000\d/g, (escape) => ESCAPED.charAt(Number(escape[1])));
}

interface OpenBlock {
  readonly name: string;
  readonly offset: number;
  /** Counts each `else if` of a chain, which nests like any other block. */
  depth: number;
  hasElse: boolean;
}

/** Also checks that blocks pair up, to say more about a mistake than the parser would. */
class ActionWriter {
  readonly literals: Value[] = [];
  readonly open: OpenBlock[] = [];

  write({ tokens, offset }: Action): string {
    const [first = '', ...rest] = tokens;
    if (first === '!') return '!';
    const sigil = first === '#' ? rest[0] : first;
    if (sigil === '>') throw new TemplateError('partials are not supported');
    if (sigil === '*') throw new TemplateError('decorators are not supported');
    if (first === 'else' || (first === '^' && rest.length === 0)) return this.#else(rest);
    if (first.startsWith('/')) return this.#close(tokens.join('').slice(1));
    if (first !== '#' && first !== '^') return `print ${this.#operand(first === '&' ? rest : tokens)}`;

    const depth = (this.open.at(-1)?.depth ?? 0) + 1;
    checkDepth(depth);
    this.open.push({ name: rest[0] ?? '', offset, depth, hasElse: false });
    return first + this.#blockHead(rest);
  }

  #else(chained: readonly string[]): string {
    const block = this.open.at(-1);
    if (block === undefined || block.hasElse) throw unexpected('else');
    block.hasElse = chained.length === 0;
    if (block.hasElse) return 'else';
    checkDepth(++block.depth);
    return `else ${this.#blockHead(chained)}`;
  }

  #close(name: string): string {
    const block = this.open.pop();
    if (block === undefined) throw unexpected(`/${name}`);
    if (block.name !== name) throw new TemplateError(toBytes(`/${name} does not match #${block.name}`));
    return `/${name}`;
  }

  #blockHead([name = '', ...tokens]: readonly string[]): string {
    if (!['if', 'unless', 'each', 'with'].includes(name)) {
      throw new TemplateError(toBytes(`unknown block #${name}; there are #if, #unless, #each and #with`));
    }
    const as = tokens.findIndex((token, index) => token === 'as' && tokens[index + 1] === '|');
    if (as < 0) return `${name} ${this.#operand(tokens)}`;
    const names = tokens.slice(as + 2, -1);
    if (
      tokens.at(-1) !== '|' ||
      names.length === 0 ||
      !names.every((word) => /^[\p{L}$_][\p{L}\d$_-]*$/u.test(word))
    ) {
      throw new TemplateError('block parameters are written as |item| or |item key|');
    }
    return `${name} ${this.#operand(tokens.slice(0, as))} as |${names.join(' ')}|`;
  }

  #operand(tokens: readonly string[]): string {
    return new PipelineWriter(tokens, this.literals).write();
  }
}

export function translate(source: string, segments: readonly Segment[]): Translation {
  const writer = new ActionWriter();
  const offsetByLine: number[] = [0];
  let code = '';
  const append = (piece: string): void => {
    const current = offsetByLine.at(-1) ?? 0;
    piece.match(/\r\n?|\n/g)?.forEach(() => offsetByLine.push(current));
    code += piece;
  };

  for (const segment of segments) {
    if (typeof segment === 'string') {
      append(escapeText(segment));
      continue;
    }
    offsetByLine[offsetByLine.length - 1] = segment.offset;
    try {
      append(
        `{{${segment.trimsBefore ? '~' : ''}${writer.write(segment)}\n${segment.trimsAfter ? '~' : ''}}}`,
      );
    } catch (error) {
      throw locate(error, describePosition(source, segment.offset));
    }
  }

  const unclosed = writer.open.at(-1);
  if (unclosed !== undefined) {
    throw new TemplateError(`#${unclosed.name} is never closed`, [describePosition(source, unclosed.offset)]);
  }
  return { code, literals: writer.literals, offsetOfLine: (line) => offsetByLine[line - 1] ?? 0 };
}
