import { characters, toBytes, toText } from '../go/values/bytes.js';
import { fitsInt64 } from '../go/values/value.js';
import { TemplateError } from '../template-error.js';
import {
  fixed,
  INT,
  STRING,
  type CallContext,
  type FunctionFamily,
  type TemplateFunction,
} from './signature.js';

const STEPS_PER_DRAW = 30;
/** A choice is a remainder of this many bytes, so that its bias is too small to find. */
const BYTES_PER_CHOICE = 6;

const PRINTABLE = String.fromCharCode(...Array.from({ length: 95 }, (_, index) => 0x20 + index));

function draw(length: number, { budget, replay }: CallContext): Buffer {
  budget.step(STEPS_PER_DRAW);
  budget.text(length);
  return Buffer.from(replay.randomBytes(length));
}

/** Draws for `count` choices at once. The result makes the choice `index` among `options`. */
function choices(count: number, context: CallContext): (index: number, options: number) => number {
  context.budget.step(count);
  const block = draw(count * BYTES_PER_CHOICE, context);
  return (index, options) => block.readUIntBE(index * BYTES_PER_CHOICE, BYTES_PER_CHOICE) % options;
}

/** Of the printable ASCII characters that match. */
function randomText(allowed: RegExp): TemplateFunction {
  const alphabet = PRINTABLE.match(allowed)?.join('') ?? '';
  return fixed([INT], ([count], context) => {
    if (count <= 0n) return '';
    const choose = choices(Number(count), context);
    const text = Buffer.alloc(Number(count));
    for (let index = 0; index < text.length; index++)
      text[index] = alphabet.charCodeAt(choose(index, alphabet.length));
    return text.toString('latin1');
  });
}

export const random: FunctionFamily = {
  randAlpha: randomText(/[A-Za-z]/g),
  randAlphaNum: randomText(/[A-Za-z\d]/g),
  randNumeric: randomText(/\d/g),
  randAscii: randomText(/./g),
  randBytes: fixed([INT], ([count], context) => {
    if (count < 0n) throw new TemplateError('the number of bytes cannot be negative');
    context.budget.text(Math.ceil(Number(count) / 3) * 4);
    return draw(Number(count), context).toString('base64');
  }),
  randInt: fixed([INT, INT], ([min, max], context) => {
    if (max <= min || !fitsInt64(max - min)) throw new TemplateError('invalid argument to Intn');
    return min + (BigInt(`0x${draw(16, context).toString('hex')}`) % (max - min));
  }),
  shuffle: fixed([STRING], ([text], context) => {
    context.budget.step(text.length * 2);
    const shuffled: string[] = [];
    const choose = choices(text.length, context);
    characters(text).forEach((character, index) => {
      const place = choose(index, index + 1);
      shuffled.push(shuffled[place] ?? '');
      // A stray byte becomes U+FFFD, as in Go.
      shuffled[place] = character.length === 1 ? toBytes(toText(character)) : character;
    });
    return shuffled.join('');
  }),
  uuidv4: fixed([], (_args, context) => {
    const bytes = draw(16, context);
    bytes[6] = (bytes.readUInt8(6) & 0x0f) | 0x40;
    bytes[8] = (bytes.readUInt8(8) & 0x3f) | 0x80;
    return bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  }),
};
