import { compareText } from '../../../api/object.js';
import { namesOf } from '../../sync-target/duplicates.js';
import { otherNamesOf, type JoinedCluster } from '../targets.js';
import { failed, skipped, type Refusal, type Tool } from './candidate.js';

/** A candidate that has its name on the hub, and has been asked which cluster it is. */
export interface Surveyed {
  readonly tool: Tool;
  readonly source: string;
  readonly name: string;
  readonly answer: { readonly kind: 'identified'; readonly id: string } | Refusal;
}

export type Step = { readonly kind: 'join' } | { readonly kind: 'unchanged' } | Refusal;

export interface HubState {
  readonly id: string | undefined;
  readonly joined: readonly JoinedCluster[];
}

const RENAME = 'Give it another name with --rename.';

const idOf = ({ answer }: Surveyed): string | undefined =>
  answer.kind === 'identified' ? answer.id : undefined;
const sourcesOf = (entries: readonly Surveyed[]): string => entries.map(({ source }) => source).join(', ');

/** Cluster API goes first, since it made the cluster. */
function byPrecedence(left: Surveyed, right: Surveyed): number {
  return (
    Number(left.tool === 'argocd') - Number(right.tool === 'argocd') || compareText(left.source, right.source)
  );
}

/** An import never gives a name that has joined to another cluster, nor a cluster a second name. */
function againstHub({ name, answer }: Surveyed, hub: HubState): Step | undefined {
  if (answer.kind !== 'identified') return answer;
  const own = hub.joined.find(({ target }) => target.name === name);
  if (own?.id === answer.id) return { kind: 'unchanged' };
  const others = otherNamesOf(hub.joined, answer.id, name);
  if (others.length > 0) return skipped(`It has already joined as ${namesOf(others)}.`);
  if (answer.id === hub.id) return skipped('It is the hub. If that is to be a member, use "cluster join".');
  if (!own) return undefined;
  return own.id === undefined
    ? skipped(`The name ${name} has joined, and the hub does not yet know which cluster that is.`)
    : failed(`Another cluster has joined as ${name}. ${RENAME} If it was rebuilt, use "cluster join".`);
}

/** Where a tool has two names for one cluster, choosing either could give the cluster the wrong labels. */
function againstSameCluster(entry: Surveyed, open: readonly Surveyed[]): Step | undefined {
  const same = open.filter((other) => idOf(other) === idOf(entry)).sort(byPrecedence);
  const [first = entry] = same;
  const isAmbiguous = same.some(({ tool, name }) => tool === first.tool && name !== first.name);
  if (isAmbiguous) {
    const others = sourcesOf(same.filter((other) => other !== entry));
    return failed(`It is the same cluster as ${others}. Choose one with --selector, or use "cluster join".`);
  }
  return first === entry ? undefined : skipped(`It is the same cluster as ${first.source}.`);
}

/** Gives each entry's step. The result depends neither on their order nor on which cluster answered first. */
export function planImport<T extends Surveyed>(
  entries: readonly T[],
  hub: HubState,
): { entry: T; step: Step }[] {
  const steps = new Map(entries.map((entry) => [entry, againstHub(entry, hub)]));
  const open = entries.filter((entry) => !steps.get(entry));
  for (const entry of open) steps.set(entry, againstSameCluster(entry, open));
  // A source that could not be asked may be another cluster, and still wants its name.
  const wanting = entries.filter((entry) => (steps.get(entry)?.kind ?? 'failed') === 'failed');
  const againstSameName = (entry: T): Step => {
    const rivals = wanting.filter((other) => other !== entry && other.name === entry.name);
    if (rivals.length === 0) return { kind: 'join' };
    return failed(`The name ${entry.name} is also that of ${sourcesOf(rivals)}. ${RENAME}`);
  };
  return entries.map((entry) => ({ entry, step: steps.get(entry) ?? againstSameName(entry) }));
}
