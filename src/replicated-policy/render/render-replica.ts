import { randomBytes } from 'node:crypto';
import type { SetMembers } from '../../api/dependencies.js';
import type { Policy } from '../../api/policy.js';
import { LookupError, type LookupSource, type TemplateOptions } from '../../templates/environment.js';
import { buildReplica, type Built, type Destination } from './build.js';
import { compilePolicy } from './compiled-policy.js';
import type { Deferred } from './render-definitions.js';

export interface RenderOptions {
  /** Without it, a definition that reads the hub gets the template-error annotation. */
  readonly lookups?: LookupSource;
  /** The cluster's key. Without it, a definition that encrypts gets the template-error annotation. */
  readonly key?: Uint8Array;
  readonly setMembers?: SetMembers;
  readonly templates?: TemplateOptions;
}

function refuse(): never {
  throw new LookupError('unsupported', 'there is no hub to read from');
}

/** The replica that the operator makes of a root for one cluster, history ids aside. It writes nothing. */
export function renderReplica(
  root: Policy,
  destination: Destination,
  options: RenderOptions = {},
): Promise<Built | Deferred> {
  const {
    lookups = { isNamespaced: refuse, read: refuse },
    key = new Uint8Array(),
    setMembers = {},
    templates = { denylist: [] },
  } = options;
  return buildReplica(compilePolicy(root, setMembers, templates), destination, {
    resolver: () => Promise.resolve({ kind: 'ready', lookups }),
    key: () => Promise.resolve(key),
    now: Date.now,
    randomBytes,
  });
}
