import { generateKeyPairSync, sign, X509Certificate } from 'node:crypto';
import forge from 'node-forge';
import type { JsonObject } from '../../src/api/json.js';
import { CRDS, namespaced, POLICY_GROUP } from '../../src/api/resources.js';
import type { KubeClient } from '../../src/kube/client.js';
import { eventually } from './eventually.js';
import { definition } from './objects.js';

/** The syncer passes this kind through to a member that serves it, and otherwise evaluates it. */
export const CERTIFICATE_POLICIES = namespaced(
  `${POLICY_GROUP}/v1`,
  'CertificatePolicy',
  'certificatepolicies',
);
const { kind, plural } = CERTIFICATE_POLICIES;

export const certificatePolicy = (spec: JsonObject, name: string): JsonObject => ({
  ...definition(spec, name),
  kind,
});

/** Installs its CRD, with no controller. */
export async function serveCertificatePolicies(client: KubeClient): Promise<void> {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await client.create(CRDS, {
    metadata: { name: `${plural}.${POLICY_GROUP}` },
    spec: {
      group: POLICY_GROUP,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }],
    },
  });
  await eventually(() => client.list(CERTIFICATE_POLICIES));
}

export const HOUR = 3_600_000;

export interface CertificateShape {
  readonly notBefore: number;
  readonly notAfter: number;
  readonly isCA?: boolean;
  readonly dnsNames?: readonly string[];
  readonly keyType?: 'rsa' | 'ec';
}

const PKCS8 = { type: 'pkcs8', format: 'pem' } as const;
let rsaKeys: ReturnType<typeof generateKeyPairSync> | undefined;

/** A certificate and its key, in PEM. node-forge knows only RSA, so the public key is put in afterwards. */
export function makeCertificate(shape: CertificateShape): { cert: string; key: string } {
  const { notBefore, notAfter, isCA = false, dnsNames = [], keyType = 'ec' } = shape;
  const issuer = (rsaKeys ??= generateKeyPairSync('rsa', { modulusLength: 2048 }));
  const own = keyType === 'rsa' ? issuer : generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const issuerKey = forge.pki.privateKeyFromPem(issuer.privateKey.export(PKCS8).toString());
  const draft = forge.pki.createCertificate();
  draft.publicKey = forge.pki.setRsaPublicKey(issuerKey.n, issuerKey.e);
  draft.serialNumber = '01';
  Object.assign(draft.validity, { notBefore: new Date(notBefore), notAfter: new Date(notAfter) });
  draft.setSubject([{ shortName: 'CN', value: 'subject' }]);
  draft.setIssuer([{ shortName: 'CN', value: 'issuer' }]);
  const altNames = [{ type: 7, ip: '192.0.2.1' }, ...dnsNames.map((value) => ({ type: 2, value }))];
  draft.setExtensions([
    { name: 'basicConstraints', cA: isCA },
    { name: 'subjectAltName', altNames },
  ]);
  draft.sign({ sign: () => '' } as never, forge.md.sha256.create());

  const derOf = (node: forge.asn1.Asn1): Buffer => Buffer.from(forge.asn1.toDer(node).getBytes(), 'binary');
  const whole = forge.pki.certificateToAsn1(draft);
  const [signed, , signature] = whole.value as [forge.asn1.Asn1, unknown, forge.asn1.Asn1];
  const publicKey = own.publicKey.export({ type: 'spki', format: 'der' }).toString('binary');
  (signed.value as forge.asn1.Asn1[])[6] = forge.asn1.fromDer(publicKey);
  signature.value = `\0${sign('sha256', derOf(signed), issuer.privateKey).toString('binary')}`;
  return { cert: new X509Certificate(derOf(whole)).toString(), key: own.privateKey.export(PKCS8).toString() };
}
