// Decides how much of a cluster's report may be shown. A cluster that refuses an object often quotes it.
import { CIPHERTEXT, MARKER_PREFIX } from '../../api/ciphertext.js';
import { encodeJson } from '../../api/json-codec.js';
import type { Json } from '../../api/json.js';
import { complianceOfMessage } from '../../api/replica-status.js';
import { hideSpans, REDACTED } from './hide.js';
import { secretsInText } from './raw-text.js';
import { redactText } from './redact.js';
import { tokensIn } from './secret-data.js';
import { typedSecretsOf } from './typed-secrets.js';

export const WITHHELD = '[withheld: it may quote a secret]';

const NAME = String.raw`(?:\[redacted\]|[\w.:@-]+)`;
const NAMES = `${NAME}(?:, ${NAME})*`;
const WHERE = `(?: in namespaces?:? ${NAMES})?`;
const OUTCOME =
  'found as specified|found but not as specified|not found|found|missing as expected|was (?:created|updated|deleted) successfully';
const REFUSED =
  'is missing, and cannot be created, reason:|exists, and cannot be deleted, reason:|failed to update with the error';
/** The standard phrases of a ConfigurationPolicy, which quote nothing but the names of objects. */
const STANDARD_PHRASE = new RegExp(
  [
    '(?:NonCompliant|Compliant|Pending|template-error)(?:; |$)',
    '(?:violation|notification) - ',
    `[a-z]+(?: \\[${NAMES}\\])? (?:${OUTCOME})${WHERE}(?:; |$)`,
    `[a-z]+ \\[${NAME}\\]${WHERE} (?:${REFUSED}) `,
  ].join('|'),
  'gy',
);
const NAME_LIST = new RegExp(`(?<=[a-z] \\[| in namespaces?:? )${NAMES}`, 'g');
/** A scrub adds the event's id to a message that would otherwise equal another. */
const IS_WITHHELD = /^\[withheld: it may quote a secret\](?: \(event \d+\))?$/;
const REFUSAL = /["`]|\b(?:cannot|denied|error|fail|forbidden|invalid|not allowed|refus|reject)/i;

/** What a reader knows of the secrets that a cluster's reports may quote. */
export interface ReportSecrets {
  readonly values: readonly string[];
  /** False if the cluster may have had other secret values than these. */
  readonly complete: boolean;
}

/** What a reader has learnt of one replica from elsewhere. A part that it cannot learn is `undefined`. */
interface HubSecrets {
  /** The Secret values that hub templates left in the replica in clear. */
  readonly lookedUp: readonly string[] | undefined;
  /** What the replica's ciphertext stands for. */
  readonly decrypted?: readonly string[] | undefined;
}

/** Whether one of the document's templates for the hub, or for a cluster, may read a Secret. */
export function readsSecrets(document: Json, where: 'hub' | 'cluster'): boolean {
  const text = encodeJson(document);
  if (!text.includes('Secret')) return false;
  const actions = tokensIn(text)
    .map(({ start, end }) => text.slice(start, end))
    .filter((action) => /^..hub/.test(action) === (where === 'hub'))
    .join();
  const looksUp = actions.includes('lookup') && /Secret\\*["'`]/.test(actions);
  return looksUp || /fromSecret|copySecretData/.test(actions);
}

/** Of one definition in a replica. The hub never learns what a cluster's own templates read. */
export function reportSecretsOf(definition: Json, { lookedUp, decrypted }: HubSecrets): ReportSecrets {
  const isOpen = decrypted !== undefined || !encodeJson(definition).includes(MARKER_PREFIX);
  return {
    values: [...typedSecretsOf(definition), ...(lookedUp ?? []), ...(decrypted ?? [])],
    complete: lookedUp !== undefined && isOpen && !readsSecrets(definition, 'cluster'),
  };
}

/**
 * For a reader that first sees a replica at this generation. Its status may keep reports on earlier specs, whose
 * values were others.
 */
export function firstSeenAt(generation: number, secrets: ReportSecrets): ReportSecrets {
  return generation > 1 && secrets.values.length > 0 ? { ...secrets, complete: false } : secrets;
}

export function readsLikeRefusal(message: string): boolean {
  return REFUSAL.test(message);
}

interface ReportContext {
  /** By default, the message's first word tells. */
  readonly compliance?: string;
  /** Text that holds no secret. An object's name is shown only if it occurs here. Without it, all are shown. */
  readonly publicText?: string;
}

/** In JSON text, a line break is spelt with a letter, which is no part of the names around it. */
function namesIn(text: string): Set<string> {
  return new Set(text.replaceAll('\\n', ' ').match(/[\w.:@-]+/g));
}

/** Keeps the standard phrases at the start of a report, and withholds the rest if that may be a refusal. */
export function withholdReport(message: string, { compliance, publicText }: ReportContext = {}): string {
  const standard = message.match(STANDARD_PHRASE)?.join('') ?? '';
  const rest = message.slice(standard.length);
  const publicNames = publicText === undefined ? undefined : namesIn(publicText);
  const shown = standard.replace(NAME_LIST, (list) =>
    list
      .split(', ')
      .map((name) => (publicNames?.has(name) === false ? REDACTED : name))
      .join(', '),
  );
  const isViolation = (compliance ?? complianceOfMessage(message)) === 'NonCompliant';
  return (
    shown +
    (rest !== '' && !IS_WITHHELD.test(rest) && (isViolation || readsLikeRefusal(rest)) ? WITHHELD : rest)
  );
}

/** Hides the known values, ciphertext and any quoted Secret, and withholds what may quote an unknown value. */
export function redactReport(message: string, secrets: ReportSecrets, context?: ReportContext): string {
  const known = redactText(message, secrets.values).replace(CIPHERTEXT, REDACTED);
  if (!secrets.complete) return withholdReport(known, context);
  return hideSpans(known, secretsInText(known)?.spans ?? []);
}
