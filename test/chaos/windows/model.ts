// What maintenance windows mean, in terms that share nothing with the operator.

export interface ModelWindow {
  /** It selects the clusters that are labelled with one of these. */
  readonly sites: readonly string[];
  readonly action: 'Allow' | 'Deny';
  /** Whether its period is on now, is still to come, or cannot be read. */
  readonly period: 'now' | 'later' | 'invalid';
  readonly enforcement: 'Always' | 'InWindow';
  readonly newClusters: 'Pass' | 'Hold';
  readonly urgent: readonly string[];
}

/** What the windows do to one policy on one cluster. */
export interface Access {
  readonly isOpen: boolean;
  readonly admitsFirst: boolean;
  readonly informs: boolean;
}

export function objectsTo({ action, period, urgent }: ModelWindow, root: string): boolean {
  return !urgent.includes(root) && period !== (action === 'Allow' ? 'now' : 'later');
}

export function accessOf(windows: Iterable<ModelWindow>, site: string, root: string): Access {
  const own = [...windows].filter(({ sites }) => sites.includes(site));
  const allowing = own.filter(({ action }) => action === 'Allow');
  const objecting = own.filter((window) => objectsTo(window, root));
  const isVetoed = objecting.some(({ action, period }) => action === 'Deny' || period === 'invalid');
  const isOpen = !isVetoed && (allowing.length === 0 || allowing.some((one) => !objecting.includes(one)));
  const inForce = [...allowing, ...objecting];
  return {
    isOpen,
    admitsFirst: isOpen || inForce.every(({ newClusters }) => newClusters === 'Pass'),
    informs: !isOpen && inForce.some(({ enforcement }) => enforcement === 'InWindow'),
  };
}
