import { versionOf } from '../../api/object.js';
import type { Page } from '../../kube/client.js';
import { AnswerTooLargeError } from '../../kube/errors.js';
import { sized, type SizedObject } from '../../runtime/cache/scope-contents.js';
import type { Projection } from '../providers/provider.js';

/**
 * Projects each page as it arrives, so the whole objects are never all in memory. A list that is heading past
 * `maxBytes` is only counted, and is read again if it fits after all.
 */
export async function boundedList(
  pages: () => AsyncIterable<Page>,
  projection: Projection,
  maxBytes: number,
  isKnownToFit = false,
): Promise<{ listed: SizedObject[]; resourceVersion: string }> {
  let listed: SizedObject[] | undefined = [];
  let [bytes, count, resourceVersion] = [0, 0, ''];
  for await (const page of pages()) {
    resourceVersion ||= page.resourceVersion;
    for (const object of page.items) {
      if (!projection.keep(object)) continue;
      const item = sized(versionOf(object), projection.project(object));
      if ((bytes += item.bytes) > maxBytes)
        throw new AnswerTooLargeError(`the list of ${projection.resource.plural}`, maxBytes);
      listed?.push(item);
    }
    count += page.items.length;
    const expectedBytes = bytes + (bytes / count) * (page.remaining ?? 0);
    if (!isKnownToFit && expectedBytes > maxBytes) listed = undefined;
  }
  return listed ? { listed, resourceVersion } : boundedList(pages, projection, maxBytes, true);
}
