import type { LookupQuery } from '../environment.js';

export function queryKeyOf({ apiVersion, kind, namespace, name, selector }: LookupQuery): string {
  return JSON.stringify([apiVersion, kind, namespace, name, selector]);
}
