import type { Bytes } from '../values/bytes.js';
import { escapePart } from './escape.js';
import type { Url } from './parse.js';

function authorityAndPath({ scheme, userinfo, host, path }: Url): Bytes {
  const escaped = path === '*' ? path : escapePart(path, 'path');
  if (host === '' && userinfo === undefined && (scheme === '' || path === '')) {
    // A colon in the first segment would be read back as the end of a scheme.
    return /^[^/:]*:/.test(escaped) ? `./${escaped}` : escaped;
  }
  const user = userinfo === undefined ? '' : `${userinfo}@`;
  const slash = host !== '' && /^[^/]/.test(escaped) ? '/' : '';
  return `//${user}${escapePart(host, 'host')}${slash}${escaped}`;
}

export function formatUrl(url: Url): Bytes {
  const { scheme, opaque, query, fragment } = url;
  return [
    scheme && `${scheme}:`,
    opaque || authorityAndPath(url),
    query && `?${query}`,
    fragment && `#${escapePart(fragment, 'fragment')}`,
  ].join('');
}
