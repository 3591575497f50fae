import { randomBytes } from 'node:crypto';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../api/json.js';
import { Budget, LIMITS } from '../limits.js';
import { TemplateError } from '../template-error.js';
import type { Piece } from './draft.js';
import { readDraft, type ReadDraft } from './read-draft.js';
import type { Source } from './source.js';

const MAX_SHAPES = 8;
const MAX_PIECES = 2000;
const MAX_SOURCE_GROWTH = 4;
/** Printable ASCII with no quote or backslash, and no space at either end. */
const INERT = /^(?! )[ !#-&(-[\]-~]+(?<! )$/;
const HOLE = `x${randomBytes(12).toString('hex')}x`;
const HOLES = new RegExp(`${HOLE}(\\d+)x`, 'g');

type Fill<T = Json> = (pieces: readonly Piece[]) => T;

interface Skeleton {
  readonly fill: Fill<ReadDraft>;
  /** What reading it as YAML took. */
  readonly steps: number;
}

function fillHoles(text: string, pieces: readonly Piece[]): string {
  return text.replace(HOLES, (_, index: string) => pieces[Number(index)]?.text ?? '');
}

/** Inside quotes or a block, such output means the same to YAML whatever it is. */
function isInert(piece: Piece): boolean {
  return (
    piece.kind === 'source' ||
    (piece.style !== 'plain' && piece.style !== 'unquoted' && INERT.test(piece.text))
  );
}

/** `undefined` for a part without holes, which all results then share. It counts the holes that it finds. */
function fillerOf(value: Json | undefined, found: Set<string>): Fill | undefined {
  if (typeof value === 'string') {
    if (!value.includes(HOLE)) return undefined;
    for (const [hole] of value.matchAll(HOLES)) found.add(hole);
    return (pieces) => fillHoles(value, pieces);
  }
  if (isJsonArray(value)) {
    const fills = value.map((item) => fillerOf(item, found));
    return fills.some(Boolean)
      ? (pieces) => value.map((item, index) => fills[index]?.(pieces) ?? item)
      : undefined;
  }
  return isJsonObject(value) ? objectFillerOf(value, found) : undefined;
}

function objectFillerOf(object: JsonObject, found: Set<string>): Fill<JsonObject> | undefined {
  const fills = Object.entries(object).flatMap(([key, member]) => {
    const fill = fillerOf(member, found);
    return fill ? [{ key, fill }] : [];
  });
  if (fills.length === 0) return undefined;
  return (pieces) => {
    // Each key is already an own property of the copy, so even `__proto__` is assigned as data.
    const result = { ...object };
    for (const { key, fill } of fills) result[key] = fill(pieces);
    return result;
  };
}

/**
 * Spares most renders the YAML pass, which is nearly all of their cost. Drafts that took the same path through
 * the template and differ only in inert output are read once, with holes, and then filled in.
 */
export class Skeletons {
  readonly #source: Source;
  /** `null` for a shape that has to be read each time, such as one with a hole in a key. */
  readonly #byShape = new Map<string, Skeleton | null>();

  constructor(source: Source) {
    this.#source = source;
  }

  /** The same as `readDraft`. */
  read(pieces: readonly Piece[], budget: Budget): ReadDraft {
    const skeleton = pieces.length <= MAX_PIECES && pieces.every(isInert) && this.#skeletonOf(pieces);
    if (!skeleton) return readDraft(pieces, this.#source, budget);
    budget.spare(skeleton.steps);
    return skeleton.fill(pieces);
  }

  #skeletonOf(pieces: readonly Piece[]): Skeleton | null | undefined {
    const shape = pieces
      .map((piece) => (piece.kind === 'source' ? `${piece.from}+${piece.text.length}` : ''))
      .join();
    if (!this.#byShape.has(shape) && this.#byShape.size < MAX_SHAPES)
      this.#byShape.set(shape, this.#build(pieces));
    return this.#byShape.get(shape);
  }

  #build(sample: readonly Piece[]): Skeleton | null {
    const repeated = sample.reduce(
      (sum, piece) => sum + (piece.kind === 'source' ? piece.text.length : 0),
      0,
    );
    if (repeated > MAX_SOURCE_GROWTH * this.#source.text.length) return null;
    const holed = sample.map((piece, index) =>
      piece.kind === 'source' ? piece : { ...piece, text: `${HOLE}${index}x` },
    );
    const budget = new Budget(LIMITS.documentSteps);
    let skeleton: ReadDraft;
    try {
      skeleton = readDraft(holed, this.#source, budget);
    } catch (error) {
      if (error instanceof TemplateError) return null;
      throw error;
    }
    const found = new Set<string>();
    const fill = objectFillerOf(skeleton.definition, found);
    if (found.size !== sample.filter(({ kind }) => kind === 'output').length) return null;
    const holedStrings = skeleton.strings.filter((text) => text.includes(HOLE));
    return {
      steps: budget.steps,
      fill: (pieces) => ({
        definition: fill ? fill(pieces) : skeleton.definition,
        strings: holedStrings.map((text) => fillHoles(text, pieces)),
      }),
    };
  }
}
