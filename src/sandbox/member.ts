import { startHub, type Hub, type HubOptions } from './hub.js';

/** A plain Kubernetes API server with nothing installed, to be governed from a hub. */
export function startMember(options: Omit<HubOptions, 'crds'> = {}): Promise<Hub> {
  return startHub({ ...options, crds: false });
}
