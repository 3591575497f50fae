import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  decrypt,
  encrypt,
  generateEncryptionKey,
  isValidKey,
  parseIv,
} from '../../../src/encryption/cipher.js';

const IV = Buffer.alloc(16, 1);
const bytes = (length: number): fc.Arbitrary<Uint8Array> =>
  fc.uint8Array({ minLength: length, maxLength: length });

describe('the cipher', () => {
  it.each([
    ['east', '6g3DwGSslD0DHm1zknh53w==', '$ocm_encrypted:0t3kF34TmH21DudZO6SNNQ=='],
    ['west', 'UYUsifveEgwFyB+VOf0QXQ==', '$ocm_encrypted:ps223ny82xP12u0kwciQWQ=='],
  ])('agrees with what the stock propagator wrote for %s', (cluster, ivText, marker) => {
    const [key, iv] = [Buffer.from(cluster.repeat(8)), Buffer.from(ivText, 'base64')];
    expect(encrypt(Buffer.from(btoa('hunter2')), key, iv)).toBe(marker);
    expect(decrypt(marker, key, iv).toString()).toBe(btoa('hunter2'));
  });

  it('round-trips any bytes under each key size, padded to the next block', () => {
    const keys = fc.oneof(bytes(16), bytes(24), bytes(32));
    fc.assert(
      fc.property(
        fc.uint8Array({ minLength: 1, maxLength: 80, size: 'max' }),
        keys,
        bytes(16),
        (text, key, iv) => {
          const marker = encrypt(text, key, iv);
          expect(marker).toMatch(/^\$ocm_encrypted:[A-Za-z0-9+/]+={0,2}$/);
          expect(atob(marker.slice(marker.indexOf(':') + 1))).toHaveLength(
            text.length + 16 - (text.length % 16),
          );
          expect(decrypt(marker, key, iv)).toEqual(Buffer.from(text));
        },
      ),
      { seed: 1 },
    );
  });

  it('leaves an empty value empty', () => {
    expect(encrypt(Buffer.alloc(0), Buffer.alloc(32), IV)).toBe('');
  });

  it('refuses text that is no marker, and a marker that is cut short', () => {
    expect(() => decrypt('plain', Buffer.alloc(32), IV)).toThrow('not an encrypted value');
    expect(() => decrypt('$ocm_encrypted:AAAA', Buffer.alloc(32), IV)).toThrow('block length');
  });

  it('makes a new 32-byte key each time', () => {
    expect(generateEncryptionKey()).toHaveLength(32);
    expect(generateEncryptionKey()).not.toEqual(generateEncryptionKey());
  });

  it('accepts only the AES key sizes', () => {
    const lengths = Array.from({ length: 65 }, (_, length) => length);
    expect(lengths.filter((length) => isValidKey(Buffer.alloc(length)))).toEqual([16, 24, 32]);
  });
});

describe('parseIv', () => {
  it('reads the standard base64 of 16 bytes', () => {
    expect(parseIv(IV.toString('base64'))).toEqual(IV);
  });

  it.each([
    undefined,
    '',
    'not base64',
    Buffer.alloc(15).toString('base64'),
    Buffer.alloc(17).toString('base64'),
    IV.toString('base64').slice(0, -2),
    `${Buffer.alloc(16, 255).toString('base64url')}==`,
  ])('refuses %j', (text) => {
    expect(parseIv(text)).toBeUndefined();
  });
});
