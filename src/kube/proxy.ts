import { BlockList, isIP } from 'node:net';
import { UserError } from '../api/errors.js';

const DEFAULT_PORTS: Readonly<Record<string, string>> = { 'http:': '80', 'https:': '443' };
const LOOPBACK = ['127.0.0.0/8', '::1'];

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');
const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

/** `range` is an address or a CIDR. No name is resolved, so only a host that is an address can be in one. */
function isInRange(host: string, range: string): boolean {
  const [address = '', prefix] = range.split('/');
  const longest = isIP(address) === 6 ? 128 : 32;
  if (!isIP(host) || !isIP(address) || !/^\d+$/.test(prefix ?? '0') || Number(prefix) > longest) return false;
  const list = new BlockList();
  list.addSubnet(address, Number(prefix ?? longest), familyOf(address));
  return list.check(host, familyOf(host));
}

/** Whether one entry of `NO_PROXY` exempts the server. A leading dot stands for subdomains only. */
function exempts(entry: string, host: string, port: string): boolean {
  if (entry === '*' || isInRange(host, entry)) return true;
  const [, pattern = '', onlyPort = port] = /^(\[.*\]|[^:]*)(?::(\d+))?$/.exec(entry) ?? [];
  if (pattern === '' || onlyPort !== port) return false;
  if (isIP(host)) return isInRange(host, withoutBrackets(pattern));
  const domain = pattern.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

/** The proxy that the environment names for a server, by Go's rules, and so as for `kubectl`. */
export function proxyFor(server: URL, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string): string | undefined => [env[name], env[name.toLowerCase()]].find(Boolean);
  const name = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const [proxy, host] = [variable(name), withoutBrackets(server.hostname)];
  if (!proxy || host === 'localhost' || LOOPBACK.some((range) => isInRange(host, range))) return undefined;
  const port = server.port || (DEFAULT_PORTS[server.protocol] ?? '');
  const entries =
    variable('NO_PROXY')
      ?.toLowerCase()
      .split(/[,\s]+/) ?? [];
  if (entries.some((entry) => exempts(entry, host, port))) return undefined;
  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  // The value is not quoted, since it may hold a password.
  if (!URL.canParse(url)) throw new UserError(`${name} is not a URL`);
  return url;
}
