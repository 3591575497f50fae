import type { Leftover, Leftovers } from '../../api/leftovers.js';
import { oncePer } from '../../api/memo.js';
import type { PolicySpec } from '../../api/policy.js';
import { Budget } from '../../templates/limits.js';
import { TemplateError } from '../../templates/template-error.js';
import { MAX_STEPS } from './compare.js';
import { clears, entriesBy, entriesOf, templatesOf, type Entry } from './entries.js';
import { isPartlyRedacted, objectText, pathText, SELECTED } from './names.js';
import { placesOf } from './places.js';

/**
 * Each revision was compared with the one before it, and a rollback may go further back. This drops what the restored
 * content states or removes. In doubt, an item stays.
 */
export function withoutRestored(leftovers: Leftovers, restored: PolicySpec): Leftovers {
  const templates = templatesOf(restored);
  const isAllRead = templates.every((template) => entriesOf(template) !== undefined);
  const entries = entriesBy(templates, (entry) => objectText(entry, []));
  const budget = new Budget(MAX_STEPS);
  const pathsOf = oncePer(
    ({ object }: Entry) => new Set(placesOf(object, budget).map(({ steps }) => pathText(steps, []))),
  );
  const settles = (entry: Entry, { type, path = '' }: Leftover): boolean => {
    if (!entry.template.enforces || type === 'NotCompared' || type === 'NotPutBack') return false;
    const part = (['labels', 'annotations'] as const).find((one) => path.startsWith(`metadata.${one}`));
    if (clears(entry, part ?? 'body')) return true;
    if (entry.complianceType === 'mustnothave') return false;
    return type === 'Field' && !isPartlyRedacted(path) && pathsOf(entry).has(path);
  };
  // An object that the restored content lacks is either pruned or listed whole.
  const isInAddedObject = ({ object, path }: Leftover): boolean =>
    path !== undefined && isAllRead && entries.get(object).size === 0 && !object.endsWith(SELECTED);
  const stays = (item: Leftover): boolean =>
    isPartlyRedacted(item.object) ||
    !(isInAddedObject(item) || [...entries.get(item.object)].some((entry) => settles(entry, item)));
  // An object that the restored content has was not added, but it is not known what the revision added to it.
  const revised = (item: Leftover): Leftover =>
    item.type === 'Object' &&
    [...entries.get(item.object)].some((one) => one.complianceType !== 'mustnothave')
      ? { ...item, type: 'NotCompared' }
      : item;
  try {
    return { ...leftovers, items: leftovers.items.filter(stays).map(revised) };
  } catch (error) {
    if (error instanceof TemplateError) return leftovers;
    throw error;
  }
}
