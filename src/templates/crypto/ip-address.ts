import { isIP } from 'node:net';
import type { Bytes } from '../go/values/bytes.js';
import { fromHex } from './der.js';

const MAX_LENGTH = 45;
const IPV4_IN_IPV6 = `${'\0'.repeat(10)}\xff\xff`;

function packIpv4(text: string): Bytes {
  return String.fromCharCode(...text.split('.').map(Number));
}

function packGroups(text: string): Bytes {
  if (text === '') return '';
  const pack = (group: string): Bytes =>
    group.includes('.') ? packIpv4(group) : fromHex(group.padStart(4, '0'));
  return text.split(':').map(pack).join('');
}

/** Four bytes for IPv4, even when it is mapped into IPv6, and otherwise sixteen. */
export function packIpAddress(text: string): Bytes | undefined {
  const version = text.length > MAX_LENGTH || text.includes('%') ? 0 : isIP(text);
  if (version === 0) return undefined;
  if (version === 4) return packIpv4(text);
  const [head = '', tail = ''] = text.split('::').map(packGroups);
  const address = head.padEnd(16 - tail.length, '\0') + tail;
  return address.startsWith(IPV4_IN_IPV6) ? address.slice(IPV4_IN_IPV6.length) : address;
}
