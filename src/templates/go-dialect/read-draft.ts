import { isJsonObject, type JsonObject } from '../../api/json.js';
import type { Bytes } from '../go/values/bytes.js';
import { Output } from '../go/values/export-json.js';
import { readYaml } from '../go/yaml/read.js';
import type { Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';
import type { Piece } from './draft.js';
import { lastStartingBy, type Source } from './source.js';

/** Line breaks to YAML that `toLiteral` lets through: CR, U+0085, U+2028 and U+2029. */
const RARE_LINE_BREAK = /\r|\xc2\x85|\xe2\x80[\xa8\xa9]/;
const BLOCK_INDICATOR = /^(?:[:?-]\s|---|\.\.\.)/;

interface Placed {
  readonly start: number;
  readonly piece: Piece;
  /** Output that passes for one line, and that YAML reads as several. */
  readonly hasHiddenBreak: boolean;
}

/** Whether a YAML token at this offset into the piece is structure that the policy's author did not write. */
function isSmuggled({ piece, hasHiddenBreak }: Placed, offset: number, { scalars }: Source): boolean {
  if (piece.kind === 'source') {
    const at = piece.from + offset;
    const scalar = lastStartingBy(scalars, at);
    return scalar !== undefined && scalar.style !== 'unquoted' && scalar.start < at && at < scalar.end;
  }
  if (piece.style !== 'unquoted') return true;
  return hasHiddenBreak && BLOCK_INDICATOR.test(piece.text.slice(offset, offset + 3));
}

export interface ReadDraft {
  readonly definition: JsonObject;
  /** Every string in it, keys included. */
  readonly strings: readonly Bytes[];
}

/** Reads the rendered text as YAML, and refuses it if a value has broken out of the string that it was put in. */
export function readDraft(pieces: readonly Piece[], source: Source, budget: Budget): ReadDraft {
  let text = '';
  const placed = pieces.map((piece): Placed => {
    const start = text.length;
    text += piece.text;
    return { start, piece, hasHiddenBreak: !piece.text.includes('\n') && RARE_LINE_BREAK.test(piece.text) };
  });
  const smuggled: number[] = [];
  const value = readYaml(text, budget, (offset) => {
    const found = lastStartingBy(placed, offset);
    if (found && isSmuggled(found, offset - found.start, source)) smuggled.push(offset);
  });
  if (smuggled.length > 0) {
    const first = smuggled.reduce((left, right) => Math.min(left, right));
    const line = text.slice(0, first).split('\n').length;
    throw new TemplateError(
      `yaml: line ${line}: a template's output would add to or replace the fields around it; indent it with autoindent, or pass it through toJson and toLiteral`,
    );
  }
  const output = new Output(budget);
  const definition = output.value(value);
  if (!isJsonObject(definition)) throw new TemplateError('the result is not a map');
  return { definition, strings: output.strings };
}
