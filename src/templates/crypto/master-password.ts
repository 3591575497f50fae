import { createHmac, scrypt } from 'node:crypto';
import { toBuffer, type Bytes } from '../go/values/bytes.js';

const SCOPE = 'com.lyndir.masterpassword';
const SCRYPT = { N: 32_768, r: 8, p: 2, maxmem: 64 * 1024 * 1024 };

/** Three syllables, each open (`v`) or closed (`c`), with a digit and a symbol after one of them. */
const LONG = ['vvv', 'cvv', 'vcv', 'vvc', 'ccv', 'vcc', 'cvc'].flatMap((endings) =>
  [0, 1, 2].map((marked) =>
    endings.replace(/./g, (ending, index: number) => `Cvc${ending}${index === marked ? 'no' : ''}`),
  ),
);

/** The shapes that each type of password can take, in the letters of `ALPHABETS`. */
export const PASSWORD_SHAPES: ReadonlyMap<string, readonly string[]> = new Map([
  ['maximum', ['anoxxxxxxxxxxxxxxxxx', 'axxxxxxxxxxxxxxxxxno']],
  ['long', LONG],
  ['medium', ['CvcnoCvc', 'CvcCvcno']],
  ['short', ['Cvcn']],
  ['basic', ['aaanaaan', 'aannaaan', 'aaannaaa']],
  ['pin', ['nnnn']],
]);

const LETTERS = 'AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz';
const ALPHABETS: Readonly<Record<string, string>> = {
  C: 'BCDFGHJKLMNPQRSTVWXYZ',
  v: 'aeiou',
  c: 'bcdfghjklmnpqrstvwxyz',
  a: LETTERS,
  n: '0123456789',
  o: "@&%?,=[]_:-+*$#!'^~;()/.",
  x: `${LETTERS}0123456789!@#$%^&*()`,
};

function uint32(value: number): Buffer {
  const buffer = Buffer.alloc(4);
  buffer.writeUInt32BE(value);
  return buffer;
}

function scoped(name: Bytes): Buffer {
  return Buffer.concat([toBuffer(SCOPE), uint32(name.length), toBuffer(name)]);
}

/** The costly half of the Master Password algorithm. */
export function masterKey(password: Bytes, user: Bytes): Promise<Bytes> {
  return new Promise((resolve, reject) => {
    scrypt(toBuffer(password), scoped(user), 64, SCRYPT, (error, key) => {
      if (error) reject(error);
      else resolve(key.toString('latin1'));
    });
  });
}

export function sitePassword(key: Bytes, site: Bytes, counter: number, shapes: readonly string[]): Bytes {
  const seed = createHmac('sha256', toBuffer(key)).update(scoped(site)).update(uint32(counter)).digest();
  const shape = shapes[seed.readUInt8(0) % shapes.length] ?? '';
  return shape.replace(/./g, (letter, index: number) => {
    const alphabet = ALPHABETS[letter] ?? '';
    return alphabet.charAt(seed.readUInt8(index + 1) % alphabet.length);
  });
}
