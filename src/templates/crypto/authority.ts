import { X509Certificate } from 'node:crypto';
import { toBuffer, type Bytes } from '../go/values/bytes.js';
import { TemplateError } from '../template-error.js';
import { contentsOf, objectId, TAG, type DerReader } from './der.js';
import { decodePem } from './pem.js';
import { parsePrivateKey, type PrivateKey } from './private-keys.js';

export const SUBJECT_KEY_ID: Bytes = objectId('551d0e');

/** What it takes to sign in a certificate's name. All but the key are in DER. */
export interface Authority {
  readonly subject: Bytes;
  readonly publicKeyInfo: Bytes;
  readonly keyId: Bytes | undefined;
  readonly key: PrivateKey;
}

function readCertificate(der: Bytes, members: DerReader): Omit<Authority, 'key'> {
  const [body = ''] = members(new X509Certificate(toBuffer(der)).raw.toString('latin1'));
  const fields = members(body);
  // The first version of X.509 leaves out the version.
  const [, , , , subject = '', publicKeyInfo = ''] = fields.slice(
    fields[0]?.charCodeAt(0) === TAG.explicit ? 1 : 0,
  );
  const extensions = fields.find((field) => field.charCodeAt(0) === TAG.explicit + 3);
  const keyId = (extensions === undefined ? [] : members(contentsOf(extensions)))
    .map((extension) => members(extension))
    .find(([id]) => id === SUBJECT_KEY_ID)
    ?.at(-1);
  return { subject, publicKeyInfo, keyId: keyId && contentsOf(contentsOf(keyId)) };
}

/** Checks that both parse, and not that they belong together. */
export function parseAuthority(certificatePem: Bytes, keyPem: Bytes, members: DerReader): Authority {
  const block = decodePem(certificatePem);
  if (block === undefined) throw new TemplateError('unable to decode certificate');
  let certificate: Omit<Authority, 'key'>;
  try {
    certificate = readCertificate(block.der, members);
  } catch {
    throw new TemplateError('error parsing certificate: x509: malformed certificate');
  }
  return { ...certificate, key: parsePrivateKey(keyPem, members, 'error parsing private key') };
}
