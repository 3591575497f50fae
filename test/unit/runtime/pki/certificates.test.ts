import { createPrivateKey, X509Certificate } from 'node:crypto';
import { beforeAll, describe, expect, it } from 'vitest';
import {
  createAuthority,
  type Identity,
  issueCertificate,
} from '../../../../src/runtime/pki/certificates.js';

const validity = { now: Date.parse('2030-01-01T12:00:00Z'), validForMs: 3_600_000 };
const SERVER_AUTH = '1.3.6.1.5.5.7.3.1';
const CLIENT_AUTH = '1.3.6.1.5.5.7.3.2';

describe('certificates', () => {
  let authority: Identity;
  let serving: Identity;
  beforeAll(async () => {
    authority = await createAuthority({ commonName: 'Zürich_root', ...validity });
    const hosts = ['webhook.example.svc', '127.0.0.1', '::1'];
    serving = await issueCertificate(authority, {
      commonName: 'web',
      usages: ['server'],
      hosts,
      ...validity,
    });
  });

  it('chain to their authority, and not to another of the same name', async () => {
    const certificate = new X509Certificate(serving.cert);
    const issuer = new X509Certificate(authority.cert);
    const namesake = new X509Certificate(
      (await createAuthority({ commonName: 'Zürich_root', ...validity })).cert,
    );

    expect([issuer.ca, certificate.ca]).toEqual([true, false]);
    expect(certificate.issuer).toBe('CN=Zürich_root');
    expect([certificate.checkIssued(issuer), certificate.verify(issuer.publicKey)]).toEqual([true, true]);
    expect([certificate.checkIssued(namesake), certificate.verify(namesake.publicKey)]).toEqual([
      false,
      false,
    ]);
    expect(certificate.checkPrivateKey(createPrivateKey(serving.key))).toBe(true);
  });

  it('serve only the hosts asked for', () => {
    const certificate = new X509Certificate(serving.cert);
    expect(certificate.keyUsage).toEqual([SERVER_AUTH]);
    expect(certificate.checkHost('webhook.example.svc')).toBe('webhook.example.svc');
    expect([certificate.checkIP('127.0.0.1'), certificate.checkIP('::1')]).toEqual(['127.0.0.1', '::1']);
    expect(certificate.checkHost('other.example.svc')).toBeUndefined();
  });

  it('are valid from shortly before the given time, for the given span', () => {
    const { validFrom, validTo } = new X509Certificate(serving.cert);
    expect(new Date(validFrom)).toEqual(new Date('2030-01-01T11:55:00Z'));
    expect(new Date(validTo)).toEqual(new Date('2030-01-01T13:00:00Z'));
  });

  it("carry a client's name and groups", async () => {
    const subject = { commonName: 'ada@example.com', organizations: ['system:masters', 'sre'] };
    const { cert } = await issueCertificate(authority, { ...subject, usages: ['client'], ...validity });
    expect(new X509Certificate(cert).subject).toBe('O=system:masters\nO=sre\nCN=ada@example.com');
    expect(new X509Certificate(cert).keyUsage).toEqual([CLIENT_AUTH]);
  });
});
