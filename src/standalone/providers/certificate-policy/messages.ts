import type { ObjectName } from '../../../api/object.js';
import { REDACTED, redactText } from '../../../encryption/redaction/redact.js';
import { formatDuration } from '../../../templates/go/time/duration-text.js';
import { toText } from '../../../templates/go/values/bytes.js';
import type { Report } from '../provider.js';
import { joinWithin, MAX_MESSAGE_BYTES } from '../reports.js';
import { CHECKS, type Check } from './checks.js';
import type { CertificateSpec } from './spec.js';

/** For each line's prefix or line break, and its count of the names that are left out. */
const LINE_RESERVE_BYTES = 40;

export const NO_NAMESPACES: Report = {
  compliance: 'Compliant',
  message: 'No namespaces matched the namespace selector.',
};

export interface CheckedSecret extends ObjectName {
  readonly failed: readonly Check[];
}

/** A heading, and the Secrets or refusals that it is about. */
interface Line {
  readonly heading: string;
  readonly items: readonly string[];
}

function phraseOf(check: Check, spec: CertificateSpec, secrets: readonly string[]): string {
  if (check === 'names') {
    const { allowedSANPattern: allowed, disallowedSANPattern: disallowed } = spec;
    const patterns = [allowed && `Allowed: ${allowed.text}`, disallowed && `Disallowed: ${disallowed.text}`];
    return `certificates defined SAN entries do not match pattern ${patterns.filter(Boolean).join(' ')}`;
  }
  const { text = '', nanoseconds = 0n } = spec[check] ?? {};
  // Go's form of a duration is another spelling, which redaction would not recognize afterwards.
  const duration = redactText(text, secrets) === text ? toText(formatDuration(nanoseconds)) : REDACTED;
  const subject = check.includes('CA') ? 'CA certificates' : 'certificates';
  return `${subject} ${check.startsWith('minimum') ? 'expire in less than' : 'exceed the maximum duration of'} ${duration}`;
}

/** The shorter lines take what they need of a message, and the longer ones share the rest. */
function fitted(lines: readonly Line[]): string {
  const sizeOf = ({ heading, items }: Line): number => Buffer.byteLength(heading + items.join(', '));
  const texts = new Map<Line, string>();
  let left = MAX_MESSAGE_BYTES - lines.length * LINE_RESERVE_BYTES;
  for (const line of lines.toSorted((one, other) => sizeOf(one) - sizeOf(other))) {
    const room = left / (lines.length - texts.size) - Buffer.byteLength(line.heading);
    texts.set(line, `${line.heading}: ${joinWithin(line.items, ', ', room)}`);
    left -= Math.min(sizeOf(line), left / (lines.length - texts.size + 1));
  }
  return lines.map((line) => texts.get(line)).join('\n');
}

/** `refusals` are the member's reasons for not listing Secrets, and `secrets` the values that must not be shown. */
export function reportOf(
  spec: CertificateSpec,
  checked: readonly CheckedSecret[],
  refusals: readonly string[],
  secrets: readonly string[],
): Report {
  const findings = CHECKS.map((check): Line => {
    const items = checked
      .filter(({ failed }) => failed.includes(check))
      .map(({ namespace, name }) => `${namespace}:${name}`);
    return { heading: `${items.length} ${phraseOf(check, spec, secrets)}`, items };
  });
  const lines = [{ heading: 'Failed to list the Secrets', items: refusals }, ...findings].filter(
    ({ items }) => items.length > 0,
  );
  return lines.length > 0
    ? { compliance: 'NonCompliant', message: fitted(lines) }
    : { compliance: 'Compliant', message: 'All evaluated certificates are compliant' };
}
