import type { Bytes } from '../go/values/bytes.js';

export const TAG = {
  boolean: 0x01,
  integer: 0x02,
  bitString: 0x03,
  octetString: 0x04,
  objectId: 0x06,
  utf8String: 0x0c,
  printableString: 0x13,
  utcTime: 0x17,
  generalizedTime: 0x18,
  sequence: 0x30,
  set: 0x31,
  /** Add the number of a context-specific tag to these. */
  implicit: 0x80,
  explicit: 0xa0,
} as const;

export function fromHex(digits: string): Bytes {
  return Buffer.from(digits.length % 2 === 0 ? digits : `0${digits}`, 'hex').toString('latin1');
}

/** One element around contents that are encoded already. */
export function element(tag: number, ...contents: Bytes[]): Bytes {
  const body = contents.join('');
  const length = fromHex(body.length.toString(16));
  const longForm = body.length < 0x80 ? '' : String.fromCharCode(0x80 + length.length);
  return String.fromCharCode(tag) + longForm + length + body;
}

export function sequence(...members: Bytes[]): Bytes {
  return element(TAG.sequence, ...members);
}

export function objectId(encodedInHex: string): Bytes {
  return element(TAG.objectId, fromHex(encodedInHex));
}

/** What follows the tag and length of one element. */
export function contentsOf(encoded: Bytes): Bytes {
  return encoded.slice(2 + Math.max(encoded.charCodeAt(1) - 0x80, 0));
}

/** Gives the encoded members of a constructed element, and throws if it is malformed. */
export type DerReader = (encoded: Bytes) => Bytes[];

/** node-forge is large, so only a template that handles keys loads it. */
export async function loadDerReader(): Promise<DerReader> {
  const { asn1 } = (await import('node-forge')).default;
  return (encoded) => {
    const { value } = asn1.fromDer(encoded);
    if (typeof value === 'string') throw new Error('not a constructed element');
    return value.map((member) => asn1.toDer(member).getBytes());
  };
}
