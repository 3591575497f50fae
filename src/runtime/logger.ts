import { pino, type DestinationStream, type Logger } from 'pino';
import { decodeObject, encodeJson } from '../api/json-codec.js';
import { stringAt } from '../api/json.js';
import { without } from '../api/object.js';
import { printable } from '../api/printable.js';

export type { Logger };
export type LogLevel = 'debug' | 'info' | 'warn' | 'error' | 'silent';

interface LoggerOptions {
  readonly level: LogLevel;
  readonly encoder: 'console' | 'json';
  readonly destination?: DestinationStream;
}

/** Log names and causes. Never log an object: it may hold a secret. */
export function createLogger({ level, encoder, destination = process.stderr }: LoggerOptions): Logger {
  const format = encoder === 'json' ? (json: string): string => json : consoleLine;
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    { write: (line) => destination.write(`${printable(format(line.trimEnd()))}\n`) },
  );
}

function consoleLine(json: string): string {
  const record = decodeObject(json);
  const fields = Object.entries(without(record, 'time', 'level', 'msg')).map(([name, value = null]) =>
    typeof value === 'string' && /^[\w./:-]+$/.test(value)
      ? `${name}=${value}`
      : `${name}=${encodeJson(value)}`,
  );
  const level = stringAt(record, 'level')?.toUpperCase().padEnd(5);
  return [stringAt(record, 'time'), level, stringAt(record, 'msg'), ...fields].join(' ');
}
