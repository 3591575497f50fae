import { z } from 'zod';

const rfc3339Schema = z.iso.datetime({ offset: true });

/** RFC 3339 in UTC, in whole seconds. */
export function formatTime(epochMs: number): string {
  return `${new Date(epochMs).toISOString().slice(0, -5)}Z`;
}

/** The six fractional digits that a Kubernetes `MicroTime` must have. */
export function formatMicroTime(epochMs: number): string {
  return `${new Date(epochMs).toISOString().slice(0, -1)}000Z`;
}

/** Milliseconds since the Unix epoch, or `undefined` for anything but RFC 3339. */
export function parseTime(text: string | undefined): number | undefined {
  const result = rfc3339Schema.safeParse(text);
  return result.success ? Date.parse(result.data) : undefined;
}
