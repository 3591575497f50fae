import { parseAuthority } from '../crypto/authority.js';
import { requireBase64 } from '../crypto/base64.js';
import { Certificate } from '../crypto/certificate.js';
import { costly } from '../crypto/costly.js';
import { loadDerReader } from '../crypto/der.js';
import { packIpAddress } from '../crypto/ip-address.js';
import {
  costOfUsing,
  encodePrivateKey,
  generateRsaKey,
  KEY_GENERATORS,
  parsePrivateKey,
} from '../crypto/private-keys.js';
import { createCertificate, type CertificateRequest } from '../crypto/x509.js';
import { stringOf } from '../go/format/print.js';
import type { Bytes } from '../go/values/bytes.js';
import { List, type Value } from '../go/values/value.js';
import { LimitError, TemplateError } from '../template-error.js';
import { fixed, INT, STRING, type CallContext, type FunctionFamily, type Parameter } from './signature.js';

const COST_OF_NEW_KEY = 200;
const MAX_NAMES = 1000;
const MAX_NAME_BYTES = 1024;
const STEPS_PER_NAME = 20;
const SERIAL_NUMBER_BYTES = 16;
const NANOSECONDS_PER_DAY = 86_400_000_000_000n;

const NAMES: Parameter<List | null> = {
  type: '[]interface {}',
  accepts: (value): value is List | null =>
    value === null || (value instanceof List && value.element === 'interface {}'),
  coerce: (value) => (value instanceof List ? new List(value.items) : value),
};

const CERTIFICATE: Parameter<Certificate> = {
  type: 'sprig.certificate',
  accepts: (value) => value instanceof Certificate,
  coerce: (value) => value,
};

interface Order {
  readonly commonName: Bytes;
  readonly days: bigint;
  readonly ips?: List | null;
  readonly dnsNames?: List | null;
  readonly isAuthority?: boolean;
  readonly signer?: Certificate;
  /** In PEM. Without it, the certificate gets a new RSA key. */
  readonly key?: Bytes;
}

function checkName(name: Bytes): Bytes {
  if (name.length <= MAX_NAME_BYTES) return name;
  throw new LimitError(
    `template limit exceeded: a name of more than ${MAX_NAME_BYTES} bytes in a certificate`,
  );
}

function namesIn(list: List | null | undefined, heading: string, context: CallContext): Bytes[] {
  const items: readonly Value[] = list?.items ?? [];
  if (items.length > MAX_NAMES) {
    throw new LimitError(`template limit exceeded: more than ${MAX_NAMES} names in a certificate`);
  }
  context.budget.step(items.length * STEPS_PER_NAME);
  return items.map((item) => {
    if (typeof item === 'string') return checkName(item);
    throw new TemplateError(`${heading}: ${stringOf(item, context)} is not a string`);
  });
}

function requestFor(order: Order, context: CallContext): CertificateRequest {
  const now = context.replay.now();
  // As in Go, a validity of more than 292 years wraps around.
  const validForMs = Number(BigInt.asIntN(64, order.days * NANOSECONDS_PER_DAY) / 1_000_000n);
  return {
    commonName: checkName(order.commonName),
    ipAddresses: namesIn(order.ips, 'error parsing ip', context).map((text) => {
      const address = packIpAddress(text);
      if (address === undefined) throw new TemplateError(`error parsing ip: ${text}`);
      return address;
    }),
    dnsNames: namesIn(order.dnsNames, 'error processing alternate dns name', context),
    isAuthority: order.isAuthority ?? false,
    serialNumber: context.replay.randomBytes(SERIAL_NUMBER_BYTES),
    notBefore: new Date(now),
    notAfter: new Date(now + validForMs),
  };
}

function issue(order: Order, context: CallContext): Certificate {
  const { signer, key: keyPem } = order;
  const request = requestFor(order, context);
  const inputs = [
    `certificate ${order.days} ${String(request.isAuthority)} ${request.dnsNames.length}`,
    request.commonName,
    keyPem ?? '',
    signer?.cert ?? '',
    signer?.key ?? '',
    ...request.dnsNames,
    ...request.ipAddresses,
  ];
  const cost =
    (keyPem === undefined ? COST_OF_NEW_KEY : costOfUsing(keyPem)) + (signer ? costOfUsing(signer.key) : 0);
  const bundle = costly(context, inputs, cost, async () => {
    const members = await loadDerReader();
    const authority = signer && parseAuthority(signer.cert, signer.key, members);
    const key =
      keyPem === undefined
        ? await generateRsaKey(2048)
        : parsePrivateKey(keyPem, members, 'parsing private key');
    const certificate = await createCertificate(request, key, authority, members);
    return `${certificate}\0${key === 'dsa' ? '' : encodePrivateKey(key)}`;
  });
  const [cert = '', key = ''] = bundle.split('\0');
  return new Certificate(cert, key);
}

export const certificates: FunctionFamily = {
  genPrivateKey: fixed([STRING], ([type], context) => {
    const generator = KEY_GENERATORS.get(type || 'rsa');
    if (generator === undefined) return `Unknown type ${type}`;
    return costly(context, ['genPrivateKey', type], generator.cost, generator.generate);
  }),
  genCA: fixed([STRING, INT], ([commonName, days], context) =>
    issue({ commonName, days, isAuthority: true }, context),
  ),
  genCAWithKey: fixed([STRING, INT, STRING], ([commonName, days, key], context) =>
    issue({ commonName, days, key, isAuthority: true }, context),
  ),
  genSelfSignedCert: fixed([STRING, NAMES, NAMES, INT], ([commonName, ips, dnsNames, days], context) =>
    issue({ commonName, ips, dnsNames, days }, context),
  ),
  genSelfSignedCertWithKey: fixed(
    [STRING, NAMES, NAMES, INT, STRING],
    ([commonName, ips, dnsNames, days, key], context) =>
      issue({ commonName, ips, dnsNames, days, key }, context),
  ),
  genSignedCert: fixed(
    [STRING, NAMES, NAMES, INT, CERTIFICATE],
    ([commonName, ips, dnsNames, days, signer], context) =>
      issue({ commonName, ips, dnsNames, days, signer }, context),
  ),
  genSignedCertWithKey: fixed(
    [STRING, NAMES, NAMES, INT, CERTIFICATE, STRING],
    ([commonName, ips, dnsNames, days, signer, key], context) =>
      issue({ commonName, ips, dnsNames, days, signer, key }, context),
  ),
  buildCustomCert: fixed([STRING, STRING], ([encodedCert, encodedKey], context) => {
    context.budget.step((encodedCert.length + encodedKey.length) / 8);
    const cert = requireBase64(encodedCert, 'unable to decode base64 certificate').toString('latin1');
    const key = requireBase64(encodedKey, 'unable to decode base64 private key').toString('latin1');
    costly(context, ['buildCustomCert', cert, key], costOfUsing(key), async () => {
      parseAuthority(cert, key, await loadDerReader());
      return '';
    });
    return new Certificate(cert, key);
  }),
};
