import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';

export const CASES = 'test/fixtures/repositories';

/** A folder with these files, until the test ends. A file that starts with `#!` is executable. */
export function repository(files: Readonly<Record<string, string | Buffer>>): string {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder.path, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: content.toString().startsWith('#!') ? 0o700 : 0o600 });
  }
  return folder.path;
}

/** Until the test ends. */
export function useEnvironment(variables: Readonly<Record<string, string>>): void {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Its `spec.disabled` is on line 5. */
export function policyText(name: string, disabled = 'false'): string {
  return `apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata: {name: ${name}, namespace: team}
spec:
  disabled: ${disabled}
  remediationAction: inform
  policy-templates: []
`;
}
