import {
  type CertificateRequest,
  createAuthority,
  type Identity,
  issueCertificate,
} from '../runtime/pki/certificates.js';

/** Signs all the certificates of one sandbox. Its own key never leaves memory. */
export interface Authority {
  readonly ca: string;
  readonly issue: (request: Omit<CertificateRequest, 'now' | 'validForMs'>) => Promise<Identity>;
}

const VALID_FOR_MS = 365 * 24 * 3_600_000;

export async function createSandboxAuthority(): Promise<Authority> {
  const validity = { now: Date.now(), validForMs: VALID_FOR_MS };
  const identity = await createAuthority({ commonName: 'policy-propagator sandbox', ...validity });
  return { ca: identity.cert, issue: (request) => issueCertificate(identity, { ...request, ...validity }) };
}
