// Writes the names of objects and fields so that they can be stored and shown.
import { MARKER_PREFIX } from '../../api/ciphertext.js';
import { REDACTED, redactName } from '../../encryption/redaction/redact.js';
import { truncateBytes } from '../../runtime/event-recorder.js';
import { OPENER } from '../../templates/managed/dialect.js';
import type { Entry } from './entries.js';
import type { Step } from './places.js';

const MAX_NAME_BYTES = 200;
/** It stands for a template, whose text may have a password in it. */
const COMPUTED = '[computed]';
/** It stands for the names of the objects that a selector chooses. */
export const SELECTED = '[selected]';

function shown(name: string, secrets: readonly string[]): string {
  if (name.includes(MARKER_PREFIX)) return REDACTED;
  return name.includes(OPENER) ? COMPUTED : redactName(name, secrets);
}

export const isPartlyRedacted = (text: string): boolean => text.includes(REDACTED);

export function objectText(
  { kind, namespace, name }: Pick<Entry, 'kind' | 'namespace' | 'name'>,
  secrets: readonly string[],
): string {
  const place = namespace === undefined ? '' : `${shown(namespace, secrets)}/`;
  const own = name === undefined ? SELECTED : shown(name, secrets);
  return truncateBytes(`${shown(kind, secrets)} ${place}${own}`, MAX_NAME_BYTES);
}

/** An item without a name is `[]` on the way, and is left out at the end. */
export function pathText(steps: readonly Step[], secrets: readonly string[]): string {
  const parts = steps.map((step, index) => {
    if (typeof step !== 'string') {
      if (step.item !== undefined) return `[${shown(step.item, secrets)}]`;
      return index === steps.length - 1 ? '' : '[]';
    }
    const key = shown(step, secrets);
    if (key === step && !/^[\w-]+$/.test(key)) return `[${JSON.stringify(key)}]`;
    return index === 0 ? key : `.${key}`;
  });
  return truncateBytes(parts.join(''), MAX_NAME_BYTES);
}
