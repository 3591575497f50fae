import { vi } from 'vitest';
import { stringify } from 'yaml';
import type { JsonObject } from '../../../../src/api/json.js';
import { main } from '../../../../src/cli/main.js';
import type { Manifest } from '../../../support/objects.js';

export const objectOf = ({ resource, metadata, body, status }: Manifest): JsonObject => ({
  apiVersion: resource.apiVersion,
  kind: resource.kind,
  metadata,
  ...body,
  status,
});

export const textOf = (manifests: readonly Manifest[]): string =>
  manifests.map((manifest) => stringify(objectOf(manifest), { version: '1.1' })).join('---\n');

/** Runs the command in this process. */
export async function command(...args: string[]): Promise<{ status: number; out: string; err: string }> {
  const seen = { out: '', err: '' };
  const capture = (stream: NodeJS.WriteStream, name: 'out' | 'err') =>
    vi.spyOn(stream, 'write').mockImplementation((text: unknown, done?: unknown) => {
      seen[name] += String(text);
      if (typeof done === 'function') done();
      return true;
    });
  const spies = [capture(process.stdout, 'out'), capture(process.stderr, 'err')];
  try {
    const status = await main(args);
    return { status, ...seen };
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
}
