import { isIPv6 } from 'node:net';
import { TemplateError } from '../../template-error.js';
import { quote } from '../format/quote.js';
import type { Bytes } from '../values/bytes.js';
import { escapePart, unescapePart } from './escape.js';

/** The host, path and fragment are decoded. The other parts stay escaped. */
export interface Url {
  readonly scheme: Bytes;
  readonly opaque: Bytes;
  /** `undefined` where there is no `@`. */
  readonly userinfo: Bytes | undefined;
  readonly host: Bytes;
  readonly path: Bytes;
  readonly query: Bytes;
  readonly fragment: Bytes;
}

/** The text before the first `separator`, and the text after it if there is one. */
function cut(text: Bytes, separator: string): [Bytes, Bytes?] {
  const at = text.indexOf(separator);
  return at < 0 ? [text] : [text.slice(0, at), text.slice(at + 1)];
}

function isHostByte(byte: Bytes): boolean {
  return escapePart(byte, 'host') === byte;
}

function decodeHost(text: Bytes, part: 'name' | 'zone'): Bytes {
  const decoded = unescapePart(
    text,
    (byte) => byte === '%' || (part === 'zone' ? byte === ' ' || isHostByte(byte) : byte >= '\x80'),
  );
  const stray = Array.from(text).find((byte) => byte !== '%' && byte < '\x80' && !isHostByte(byte));
  if (stray !== undefined) throw new TemplateError(`invalid character ${quote(stray)} in host name`);
  return decoded;
}

function checkPort(port: Bytes): void {
  if (!/^(?::\d*)?$/.test(port)) throw new TemplateError(`invalid port ${quote(port)} after host`);
}

function parseHost(text: Bytes, scheme: Bytes): Bytes {
  if (text.lastIndexOf('[') > 0) throw new TemplateError('invalid IP-literal');
  if (!text.startsWith('[')) {
    // Other schemes may list several hosts, each with its port.
    const colon = /^https?$/.test(scheme) ? text.indexOf(':') : text.lastIndexOf(':');
    if (colon >= 0) checkPort(text.slice(colon));
    return decodeHost(text, 'name');
  }
  const close = text.lastIndexOf(']');
  if (close < 0) throw new TemplateError("missing ']' in host");
  checkPort(text.slice(close + 1));
  const zone = text.slice(0, close).indexOf('%25');
  const address = decodeHost(text.slice(1, zone < 0 ? close : zone), 'name');
  if (!isIPv6(address)) throw new TemplateError('invalid host: not an IPv6 address');
  return `[${address}${zone < 0 ? '' : decodeHost(text.slice(zone, close), 'zone')}${text.slice(close)}`;
}

/** Gives the user and password with their escapes in canonical form. */
function parseUserinfo(text: Bytes): Bytes {
  if (/[^\w.:~!$&'()*+,;=%@-]/.test(text)) throw new TemplateError('net/url: invalid userinfo');
  const canonical = (part: Bytes = ''): Bytes => escapePart(unescapePart(part), 'user');
  return cut(text, ':').map(canonical).join(':');
}

/** Follows Go's `net/url`. The WHATWG `URL` would normalise hosts and paths, and refuse relative ones. */
export function parseUrl(text: Bytes): Url {
  const [reference, fragment = ''] = cut(text, '#');
  if (/[^ -~\x80-\xff]/.test(reference)) throw new TemplateError('net/url: invalid control character in URL');
  if (reference.startsWith(':')) throw new TemplateError('missing protocol scheme');
  const [prefix = '', scheme = ''] = /^([a-z][a-z\d+.-]*):/i.exec(reference) ?? [];
  const [rest, query = ''] = cut(reference.slice(prefix.length), '?');
  const url: Url = {
    scheme: scheme.toLowerCase(),
    opaque: '',
    userinfo: undefined,
    host: '',
    path: '',
    query,
    fragment: unescapePart(fragment),
  };

  if (scheme !== '' && !rest.startsWith('/')) return { ...url, opaque: rest };
  if (cut(rest, '/')[0].includes(':'))
    throw new TemplateError('first path segment in URL cannot contain colon');
  if (!rest.startsWith('//') || (scheme === '' && rest.startsWith('///'))) {
    return { ...url, path: unescapePart(rest) };
  }
  const [authority] = cut(rest.slice(2), '/');
  const at = authority.lastIndexOf('@');
  return {
    ...url,
    host: parseHost(authority.slice(at + 1), url.scheme),
    userinfo: at < 0 ? undefined : parseUserinfo(authority.slice(0, at)),
    path: unescapePart(rest.slice(2 + authority.length)),
  };
}

/** Without the port, and without the brackets of an IPv6 address. */
export function hostnameOf({ host }: Url): Bytes {
  const name = host.replace(/:\d*$/, '');
  return name.startsWith('[') && name.endsWith(']') ? name.slice(1, -1) : name;
}
