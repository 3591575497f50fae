import { InvalidArgumentError, Option } from 'commander';
import { spellsTrue } from '../api/boolean.js';
import type { BindAddress } from '../runtime/http/server.js';
import type { LogLevel } from '../runtime/logger.js';

function parseBoolean(text: string): boolean {
  if (spellsTrue(text)) return true;
  if (['0', 'f', 'F', 'false', 'False', 'FALSE'].includes(text)) return false;
  throw new InvalidArgumentError('Use true or false.');
}

/** `--flag`, `--flag=true` or `--flag=false`, as Go programs take it. */
export function booleanFlag(name: string, description: string, byDefault: boolean): Option {
  return new Option(`--${name} [boolean]`, description)
    .preset('true')
    .argParser(parseBoolean)
    .default(byDefault);
}

export function parsePositiveInteger(text: string): number {
  if (!/^\d{1,9}$/.test(text) || Number(text) < 1)
    throw new InvalidArgumentError('Use a whole number from 1 up.');
  return Number(text);
}

export function parseIndex(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Use a whole number from 0 up.');
  return Number(text);
}

export function countFlag(name: string, description: string, byDefault: number): Option {
  return new Option(`--${name} <n>`, description).argParser(parsePositiveInteger).default(byDefault);
}

/** Comma-separated, and it adds up when repeated. */
export function listFlag(name: string, description: string): Option {
  const append = (text: string, earlier: readonly string[]): string[] => [
    ...earlier,
    ...text
      .split(',')
      .map((item) => item.trim())
      .filter(Boolean),
  ];
  return new Option(`--${name} <names>`, description).argParser(append).default([], 'none');
}

/** `host:port`, `[v6]:port` or `:port`. `0` and the empty string mean off, which is `false`. */
function parseBindAddress(text: string): BindAddress | false {
  if (text === '0' || text === '') return false;
  const [, bracketed, plain, port] = /^(?:\[([^\]]+)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535)
    throw new InvalidArgumentError('Use host:port, :port, or 0 for off.');
  const host = bracketed ?? plain;
  return { host: host === '' ? undefined : host, port: Number(port) };
}

export function addressFlag(name: string, description: string, byDefault: string): Option {
  return new Option(`--${name} <address>`, description)
    .argParser(parseBindAddress)
    .default(parseBindAddress(byDefault), byDefault);
}

export function parseLogLevel(text: string): LogLevel {
  if (/^\d+$/.test(text)) return Number(text) === 0 ? 'info' : 'debug';
  const level = (['debug', 'info', 'warn', 'error'] as const).find((name) => name === text.toLowerCase());
  if (!level) throw new InvalidArgumentError('Use debug, info, warn, error, or a verbosity from 0 up.');
  return level;
}

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Use a port number.');
  return Number(text);
}

const UNIT_SECONDS: Readonly<Record<string, bigint>> = { s: 1n, m: 60n, h: 3600n, d: 86_400n, w: 604_800n };
const LONGEST_AGE_SECONDS = 1000 * 365 * 86_400;

/** Of a duration such as `90d` or `1h30m`, and `undefined` for any other text. */
export function secondsOf(text: string): bigint | undefined {
  if (!/^(?:\d+[smhdw])+$/.test(text)) return undefined;
  const parts = [...text.matchAll(/(\d+)(\D)/g)];
  return parts.reduce(
    (sum, [, count = '', unit = '']) => sum + BigInt(count) * (UNIT_SECONDS[unit] ?? 0n),
    0n,
  );
}

/** In milliseconds. */
export function parseAge(text: string): number {
  const seconds = text === '0' ? 0n : secondsOf(text);
  if (seconds === undefined || seconds > LONGEST_AGE_SECONDS)
    throw new InvalidArgumentError('Use a duration such as 90d, 12h or 1h30m.');
  return Number(seconds) * 1000;
}

/** Its value is in milliseconds, and absent for the default. */
export function pruneDelayFlag(): Option {
  return new Option(
    '--prune-delay <duration>',
    'how long an object on a member must be unwanted before it is pruned (default: 15s)',
  ).argParser(parseAge);
}
