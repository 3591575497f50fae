import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const SERVICE_ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount';

/** `undefined` outside a pod. */
export function podNamespace(serviceAccountFolder = SERVICE_ACCOUNT_FOLDER): string | undefined {
  const file = join(serviceAccountFolder, 'namespace');
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
}
