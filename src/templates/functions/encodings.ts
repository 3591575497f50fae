import { createHash } from 'node:crypto';
import { decodeBase32, decodeBase64, encodeBase32, encodeBase64 } from '../go/format/base-encoding.js';
import { toBuffer, type Bytes } from '../go/values/bytes.js';
import { TemplateError } from '../template-error.js';
import { fixed, STRING, type FunctionFamily, type TemplateFunction } from './signature.js';

const STEPS_PER_HASH = 30;
const ADLER_MODULUS = 65521;

function digest(algorithm: string): TemplateFunction {
  return fixed([STRING], ([text], { budget }) => {
    budget.step(STEPS_PER_HASH);
    budget.read(text.length * 2);
    return createHash(algorithm).update(text, 'latin1').digest('hex');
  });
}

function adler32(text: Bytes): Bytes {
  let [low, high] = [1, 0];
  for (const byte of toBuffer(text)) {
    low = (low + byte) % ADLER_MODULUS;
    high = (high + low) % ADLER_MODULUS;
  }
  return String(high * 0x10000 + low);
}

/** For a conversion that walks the bytes in JavaScript. */
function bytewise(convert: (text: Bytes) => Bytes): TemplateFunction {
  return fixed([STRING], ([text], { budget }) => {
    budget.step(10 + text.length);
    return convert(text);
  });
}

const base64enc = fixed([STRING], ([text], { budget }) => {
  budget.step(5);
  budget.text(Math.ceil(text.length / 3) * 4);
  return encodeBase64(text);
});

/** Decoding a value that this render encrypted gives the decoded value, encrypted. */
const base64dec = fixed([STRING], ([text], { budget, secrets }) => {
  budget.step(10 + text.length / 8);
  budget.text(text.length);
  const plaintext = secrets.plaintextOf(text);
  return plaintext === undefined ? decodeBase64(text) : secrets.seal(decodeBase64(plaintext));
});

export const encodings: FunctionFamily = {
  base64enc,
  b64enc: base64enc,
  base64dec,
  b64dec: base64dec,
  b32enc: bytewise(encodeBase32),
  b32dec: bytewise(decodeBase32),
  sha1sum: digest('sha1'),
  sha256sum: digest('sha256'),
  sha512sum: digest('sha512'),
  adler32sum: bytewise(adler32),
  protect: {
    ...fixed([STRING], ([text], { secrets }) => {
      if (!secrets.canEncrypt)
        throw new TemplateError('the protect template function is not enabled in this mode');
      return secrets.seal(text);
    }),
    encrypts: true,
  },
};
