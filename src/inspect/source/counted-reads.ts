import type { HubSource } from './hub-source.js';

/** Tells the running total of the objects that `find` has given, for a line of progress. */
export function countingReads(hub: HubSource, onRead: (total: number) => void): HubSource {
  let total = 0;
  return {
    ...hub,
    async find(resource, filter) {
      const found = await hub.find(resource, filter);
      onRead((total += found.length));
      return found;
    },
  };
}
