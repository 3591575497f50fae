// Works out how a file will be applied from how its object was written before.
import { objectAt, type JsonObject } from '../../../api/json.js';
import { ownsAlone, type Manager } from './managers.js';

export type Method =
  | { readonly kind: 'client-side' }
  | { readonly kind: 'server-side'; readonly manager: Manager }
  /** A manager that the user named and that patches, as Helm does. It removes all that it wrote before. */
  | { readonly kind: 'patch'; readonly manager: Manager }
  /** Any of the candidates may be the one that applies the file. */
  | { readonly kind: 'unknown'; readonly candidates: readonly Manager[]; readonly reason: string };

export interface History {
  readonly managers: readonly Manager[];
  readonly hasLastApplied: boolean;
}

const CLIENT_SIDE = 'kubectl-client-side-apply';
const FLUX = 'kustomize-controller';
/** Flux takes these managers' fields over, and so undoes what was added by hand. */
const TAKEN_BY_FLUX = /^(kubectl|before-first-apply$)/;

const namesOf = (managers: readonly Manager[]): string =>
  [...new Set(managers.map(({ name }) => name))].sort().join(' and ');

/** Whoever creates an object owns its `spec` or `data` as such, which the member `.` stands for. */
function isCreator({ fields }: Manager): boolean {
  return Object.keys(fields).some((member) => member !== 'f:metadata' && objectAt(fields, member, '.'));
}

function inferred(wanted: JsonObject, { managers, hasLastApplied }: History): Method {
  const appliers = managers.filter(({ applies }) => applies);
  const [first] = appliers;
  if (!first && hasLastApplied) return { kind: 'client-side' };
  const appliedFields = appliers.map(({ fields }) => fields);
  const hasFlux = appliers.some(({ name }) => name === FLUX);
  // An applier of these files would own all their fields, so one that it lacks points to another source.
  const writers = managers.filter(
    (manager) =>
      !manager.applies &&
      (ownsAlone(wanted, manager.fields, appliedFields) ||
        (first ? manager.name === CLIENT_SIDE : isCreator(manager)) ||
        (hasFlux && TAKEN_BY_FLUX.test(manager.name))),
  );
  const candidates = [...appliers, ...writers];
  if (!first) {
    const reason = `${writers.length > 0 ? `${namesOf(writers)} wrote it` : 'it was written'} with no record of what was applied`;
    return { kind: 'unknown', candidates: writers.length > 0 ? writers : managers, reason };
  }
  if (candidates.length === 1 && !hasLastApplied) return { kind: 'server-side', manager: first };
  const reason = hasLastApplied
    ? `it was applied both client-side and server-side, by ${namesOf(candidates)}`
    : `${namesOf(candidates)} have each written it`;
  return { kind: 'unknown', candidates, reason };
}

/** A `fieldManager` that has never written the object settles nothing: it may be mistyped, or may take fields over. */
export function methodOf(wanted: JsonObject, history: History, fieldManager?: string): Method {
  const method = inferred(wanted, history);
  if (fieldManager === undefined) return method;
  const named = history.managers.filter(({ name }) => name === fieldManager);
  const manager = named.find(({ applies }) => applies) ?? named[0];
  if (manager?.applies) return { kind: 'server-side', manager };
  if (manager) return history.hasLastApplied ? { kind: 'client-side' } : { kind: 'patch', manager };
  const candidates =
    method.kind === 'unknown' ? method.candidates : method.kind === 'client-side' ? [] : [method.manager];
  return {
    kind: 'unknown',
    candidates,
    reason: `${fieldManager} is not among its managers (${namesOf(history.managers) || 'none'})`,
  };
}
