import type { Certificate } from './secrets.js';
import type { CertificateSpec, Duration } from './spec.js';

/** What a certificate can fail, in the order of a message's lines. */
export const CHECKS = [
  'minimumDuration',
  'minimumCADuration',
  'maximumDuration',
  'maximumCADuration',
  'names',
] as const;

export type Check = (typeof CHECKS)[number];

export interface CheckResult {
  readonly failed: readonly Check[];
  /** When it will have too little time left. Infinite if it has too little already. */
  readonly changesAt: number;
}

const millisecondsOf = ({ nanoseconds }: Duration): number => Number(nanoseconds / 1_000_000n);

function allowsName({ allowedSANPattern, disallowedSANPattern }: CertificateSpec, name: string): boolean {
  return (
    (allowedSANPattern?.program.matcher(name).find() ?? true) &&
    !disallowedSANPattern?.program.matcher(name).find()
  );
}

export function checkCertificate(
  { notBefore, notAfter, isCA, dnsNames }: Certificate,
  spec: CertificateSpec,
  now: number,
): CheckResult {
  const [minimumForCA, maximumForCA] = isCA ? [spec.minimumCADuration, spec.maximumCADuration] : [];
  const lastGoodMoment = notAfter - millisecondsOf(minimumForCA ?? spec.minimumDuration);
  const maximum = maximumForCA ?? spec.maximumDuration;
  const isExpiring = now > lastGoodMoment;
  const failed: Check[] = [];
  if (isExpiring) failed.push(minimumForCA ? 'minimumCADuration' : 'minimumDuration');
  if (maximum && notAfter - notBefore > millisecondsOf(maximum))
    failed.push(maximumForCA ? 'maximumCADuration' : 'maximumDuration');
  if (!dnsNames.every((name) => allowsName(spec, name))) failed.push('names');
  return { failed, changesAt: isExpiring ? Infinity : lastGoodMoment + 1 };
}
