// The policies of a seed, and what each gives a cluster.
import type { Content } from '../content.js';
import type { Model, ModelPolicy } from '../model.js';

/** It has the rollout, and reads the Secret. */
export const GOVERNED = 'p';
/** These have no rollout, and come and go. */
export const FREE = ['q', 'r'];
/** It stays on every cluster but the last, so that only that one is ever new. */
export const ANCHOR = 'anchor';

export const oldClusters = ({ clusters }: Model): readonly string[] => clusters.slice(0, -1);
export const pageOf = (root: string): string => `${root}-0`;

/** All of a replica's content but the action, which a window may switch. An absent replica has `absent`. */
export function textOf(content: Content | undefined): string {
  if (!content) return 'absent';
  return [content.spec.replace(/"remediationAction":"\w+"/, ''), content.metadata, content.random].join(' ');
}

export function describe(content: Content | undefined): string {
  if (!content) return 'no replica';
  if (content.hasError) return `a template error in ${content.spec}`;
  return `revision ${String(content.revision)} with ${content.value} ${content.random ?? ''}`.trimEnd();
}

/** `fromSecret` gives the value as the Secret stores it, in base64. */
export function valueIn({ sources }: Model, { reads }: ModelPolicy): string | undefined {
  if (reads === 'nothing') return 'plain';
  return reads === 'secret' ? btoa(sources.get(reads) ?? '') : sources.get(reads);
}

/** Whether the content is what the policy and its source give in this model. */
export function isRenderOf(model: Model, root: string, content: Content | undefined): boolean {
  const policy = model.policies.get(root);
  return !!policy && content?.revision === policy.revision && content.value === valueIn(model, policy);
}
