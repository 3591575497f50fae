import type { JsonObject } from '../../api/json.js';
import type { HubSource } from './hub-source.js';

/**
 * Asks the hub once for each filter, so that two views of it and all their renders share one answer. It keeps every
 * answer, so it suits only a command that ends. A read that failed is made again.
 */
export function sharingReads(hub: HubSource): HubSource {
  const answers = new Map<string, Promise<readonly JsonObject[]>>();
  return {
    ...hub,
    find(resource, filter) {
      const { namespace = '', name = '', selector = '', metadataOnly = false } = filter;
      const key = JSON.stringify([
        resource.apiVersion,
        resource.kind,
        namespace,
        name,
        selector,
        metadataOnly,
      ]);
      const known = answers.get(key);
      if (known) return known;
      const answer = hub.find(resource, filter);
      answers.set(key, answer);
      answer.catch(() => answers.delete(key));
      return answer;
    },
  };
}
