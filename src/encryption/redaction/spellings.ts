import { isUtf8 } from 'node:buffer';

/** A shorter line of a secret, such as a closing brace, gives nothing away. */
const MIN_LINE_LENGTH = 8;
const MIN_BINARY_BYTES = 8;
const NEVER_ESCAPED = /^[\w .,:/+=@-]*$/;
const GO_ESCAPES: Readonly<Record<string, string>> = { '\x07': '\\a', '\v': '\\v' };

function hex(character: string, digits: number): string {
  return (character.codePointAt(0) ?? 0).toString(16).padStart(digits, '0');
}

function jsonEscaped(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** As Go's `%q` writes it, which Kubernetes uses for an invalid value. */
function goEscaped(text: string): string {
  return text.replace(/["\\]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (character) => {
    if (/["\\\b\f\n\r\t]/.test(character)) return jsonEscaped(character);
    if (character < '\x80') return GO_ESCAPES[character] ?? `\\x${hex(character, 2)}`;
    return character.length > 1 ? `\\U${hex(character, 8)}` : `\\u${hex(character, 4)}`;
  });
}

/** The text itself, and as JSON, Go and YAML write it between quotes. */
export function escapedForms(text: string): string[] {
  if (NEVER_ESCAPED.test(text)) return [text];
  const json = jsonEscaped(text);
  const htmlSafe = json.replace(/[<>&\u2028\u2029]/g, (mark) => `\\u${hex(mark, 4)}`);
  return [text, json, htmlSafe, jsonEscaped(json), goEscaped(text), text.replaceAll("'", "''")];
}

/** The text that a value stands for, if the value is base64. A short word that only looks so gives nothing. */
export function decodedText(value: string): string | undefined {
  const encoded = value.replace(/[\r\n]/g, '').trim();
  const bytes = Buffer.from(encoded, 'base64');
  if (bytes.toString('base64') !== encoded) return undefined;
  return isUtf8(bytes) || bytes.length >= MIN_BINARY_BYTES ? bytes.toString() : undefined;
}

/** The ways in which a whole secret can be written: as it is, encoded, decoded, trimmed and escaped. */
export function spellingsOf(secret: string): string[] {
  const encoded = Buffer.from(secret).toString('base64');
  const texts = new Set([secret, decodedText(secret) ?? ''].flatMap((text) => [text, text.trim()]));
  return [encoded, encoded.replace(/==?$/, ''), ...[...texts].flatMap(escapedForms)];
}

/** The lines of a text that has several, without their indentation, as far as they are long enough to tell. */
export function longLinesOf(text: string): string[] {
  const lines = text.includes('\n') ? text.split('\n') : [];
  return lines.map((line) => line.trim()).filter((line) => line.length >= MIN_LINE_LENGTH);
}

/** A message may quote one line of a secret that has several. */
export function lineSpellingsOf(secret: string): string[] {
  return [secret, decodedText(secret) ?? ''].flatMap(longLinesOf).flatMap(escapedForms);
}
