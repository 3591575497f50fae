import type { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { expiryOf } from '../../runtime/pki/bundle.js';
import type { Credential } from './credential.js';

/** Time for every API server to see a changed configuration. */
const SETTLE_MS = 30_000;

export interface WantedCertificate {
  readonly hosts: readonly string[];
  readonly lifetimeMs: number;
}

type Renewal =
  | { readonly kind: 'keep'; readonly credential: Credential; readonly until: number }
  | {
      readonly kind: 'issue';
      readonly reason: 'unusable' | 'expiring' | 'names';
      readonly hosts: readonly string[];
    };

/** A certificate and its authority are renewed together, with a third of their lifetime left. */
export function decideRenewal(
  stored: Credential | undefined,
  wanted: WantedCertificate,
  now: number,
): Renewal {
  const { hosts, lifetimeMs } = wanted;
  if (!stored || Date.parse(stored.certificate.validFrom) > now)
    return { kind: 'issue', reason: 'unusable', hosts };
  const until = endOf(stored) - lifetimeMs / 3;
  if (now >= until) return { kind: 'issue', reason: 'expiring', hosts };
  const missing = hosts.filter((host) => !covers(stored.certificate, host));
  if (missing.length === 0) return { kind: 'keep', credential: stored, until };
  // Names are only added, or two replicas with different flags would replace each other's for ever.
  return { kind: 'issue', reason: 'names', hosts: [...hostsOf(stored.certificate), ...missing] };
}

/**
 * When to stop serving `served` in favour of its successor, whose authority has been seen in the
 * configuration since `trustedSince`. If it never is, the old certificate is used nearly to its end.
 */
export function switchTime(served: Credential, trustedSince: number | undefined, lifetimeMs: number): number {
  const marginMs = Math.min(SETTLE_MS, lifetimeMs / 10);
  return Math.min((trustedSince ?? Infinity) + marginMs, endOf(served) - marginMs);
}

function endOf({ certificate, authority }: Credential): number {
  return Math.min(expiryOf(certificate), expiryOf(authority));
}

function covers(certificate: X509Certificate, host: string): boolean {
  return (
    (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host, { subject: 'never' })) !== undefined
  );
}

function hostsOf({ subjectAltName = '' }: X509Certificate): string[] {
  return subjectAltName
    .split(', ')
    .flatMap((entry) => /^(?:DNS|IP Address):([\w.:*-]+)$/.exec(entry)?.[1] ?? []);
}
