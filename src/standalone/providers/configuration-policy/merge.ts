import { isJsonArray, isJsonObject, jsonEqual, valueAt, type Json } from '../../../api/json.js';
import { matches, statesEmpty, SUPPOSING_DROPPED } from './compare.js';
import { STRICT } from './comparison-rules.js';
import { Evidence, sameItemCandidates, type ListEvidence, type ProbedList } from './evidence.js';
import { ItemIndex } from './item-index.js';
import { isOrdered, isSameItem, ITEM, sharesName, type Path } from './lists.js';
import { Pairing, type Relation } from './pairing.js';
import { mapped, step, type Work } from './work.js';

type List = readonly Json[];
type Locate = ProbedList['locate'];

/** Which live item a probe tries for a stated one that has no partner: see `Rules.supposing`. */
export type Guess = 'dropped' | 'defaulted' | 'none' | 'any';

export interface MergeOptions {
  readonly evidence: Evidence;
  /** Makes a value for a dry run alone. Live items keep their order, since a new order may itself be refused. */
  readonly probe?: { readonly guess: Guess; readonly lists: ProbedList[] };
}

/** The `musthave` merge. `locate` finds this value in the server's answer to a probe. */
export function* merge(
  stated: Json,
  live: Json | undefined,
  path: Path,
  options: MergeOptions = { evidence: new Evidence() },
  locate: Locate = (answer) => step(() => answer),
): Work<Json> {
  if (live !== undefined && (yield* matches(stated, live, STRICT, path))) return live;
  if (isJsonArray(stated) && isJsonArray(live)) return yield* mergeList(stated, live, path, options, locate);
  if (!isJsonObject(stated) || !isJsonObject(live) || statesEmpty(stated, path)) return stated;
  const members = Object.entries(live);
  yield members.length;
  for (const [key, value] of Object.entries(stated)) {
    yield 1;
    const locateMember: Locate = function* (answer) {
      return valueAt(yield* locate(answer), key);
    };
    if (value !== undefined)
      members.push([key, yield* merge(value, valueAt(live, key), [...path, key], options, locateMember)]);
  }
  return Object.fromEntries(members);
}

function* pairItems(
  [stated, live]: readonly [List, List],
  index: ItemIndex,
  path: Path,
  relation: Relation,
): Work<Pairing> {
  const complete = new Pairing();
  let paired = 0;
  while (paired < stated.length && (yield* complete.add(paired, relation))) paired++;
  if (paired === stated.length) return complete;

  // Items with an identity choose first: one that was left over would be added under one that is taken.
  const hasIdentity = yield* mapped(stated, (item) => isSameItem(path, item, item));
  const identified = [...stated.keys()].filter((one) => hasIdentity[one]);
  const fitsOr = (same: typeof isSameItem): Relation => ({
    *candidates(one) {
      return [...(yield* relation.candidates(one)), ...(yield* sameItemCandidates(index, path, stated[one]))];
    },
    *fits(one, other) {
      return same(path, stated[one], live[other]) || (yield* relation.fits(one, other));
    },
  });
  const [byName, byIdentity] = [fitsOr(sharesName), fitsOr(isSameItem)];
  const pairing = new Pairing();
  for (const one of identified) yield* pairing.add(one, relation);
  for (const one of identified) yield* pairing.add(one, byName);
  for (const one of [...identified, ...stated.keys()]) yield* pairing.add(one, byIdentity);
  return pairing;
}

/** Gives the items that are left over a partner on trial. An item that fits its own may move over to make room. */
function* addGuesses(
  [stated, live]: readonly [List, List],
  pairing: Pairing,
  path: Path,
  evidence: ListEvidence,
  guess: Exclude<Guess, 'none'>,
): Work<void> {
  const { partners } = pairing;
  const [taken, itemPath] = [new Set(partners.values()), [...path, ITEM]];
  const untaken = evidence.index.all.filter((other) => !taken.has(other));
  const rules = guess === 'any' ? STRICT : { ...STRICT, supposing: guess };
  const mayFit: Relation = {
    *candidates(one) {
      const partner = partners.get(one);
      if (partner !== undefined && !(yield* evidence.fits(one, partner))) return [[partner]];
      const known = yield* evidence.candidates(one);
      if (guess === 'any') return partner === undefined ? [...known, untaken] : known;
      return [...known, yield* evidence.index.candidatesFor(stated[one], rules)];
    },
    *fits(one, other) {
      const partner = partners.get(one);
      if (partner !== undefined && !(yield* evidence.fits(one, partner))) return other === partner;
      if (yield* evidence.fits(one, other)) return true;
      if (evidence.wasTried(one, other)) return false;
      if (guess === 'any') return partner === undefined && !taken.has(other);
      return (
        (yield* evidence.suggests(one, other)) || (yield* matches(stated[one], live[other], rules, itemPath))
      );
    },
  };
  let free = untaken.length;
  for (const one of stated.keys())
    if (free > 0 && !partners.has(one) && (yield* pairing.add(one, mayFit))) free--;
}

/** Finds the versions of items in the list that `locate` finds, which it indexes once for each answer. */
function itemLocator(path: Path, locate: Locate): (item: Json | undefined) => Locate {
  const indexes = new WeakMap<List, ItemIndex>();
  return (item) =>
    function* (answer) {
      const list = yield* locate(answer);
      if (!isJsonArray(list)) return undefined;
      const index = indexes.get(list) ?? new ItemIndex(list, list.length);
      indexes.set(list, index);
      const pairing = new Pairing();
      yield* pairing.addIfFree(0, {
        candidates: () => sameItemCandidates(index, path, item),
        fits: (_one, other) => step(() => isSameItem(path, item, list[other])),
      });
      return list[pairing.partners.get(0) ?? list.length];
    };
}

/** A list that complies stays as it is. Any other becomes the stated items in order, and then the rest. */
function* mergeList(stated: List, live: List, path: Path, options: MergeOptions, locate: Locate): Work<List> {
  const { probe } = options;
  yield (stated.length + live.length) / 4;
  const evidence = options.evidence.of(stated, live, path);
  const pairing = yield* pairItems([stated, live], evidence.index, path, evidence);
  if (probe && probe.guess !== 'none')
    yield* addGuesses([stated, live], pairing, path, evidence, probe.guess);
  const { partners } = pairing;
  // A guess is confirmed or refuted as a whole, so the lists inside it are not recorded.
  const inGuess = { ...options, probe: probe && { ...probe, lists: [] } };

  const merged = [...live];
  const changed: [number, number][] = [];
  const locatorOf = itemLocator(path, locate);
  for (const [one, other] of partners) {
    if (yield* evidence.fits(one, other)) continue;
    const locateItem: Locate = (answer) => locatorOf(merged[other])(answer);
    const itemOptions = isSameItem(path, stated[one], live[other]) ? options : inGuess;
    merged[other] = yield* merge(stated[one] ?? null, live[other], [...path, ITEM], itemOptions, locateItem);
    if (!jsonEqual(merged[other], live[other])) changed.push([one, other]);
  }
  const added = [...stated.keys()].filter((index) => !partners.has(index));
  if (added.length + changed.length === 0) return live;
  if (probe) {
    probe.lists.push({ evidence, locate, changed, added });
    return [...added.map((index) => stated[index] ?? null), ...merged];
  }
  const taken = new Set(partners.values());
  return [
    ...stated.map((item, index) => merged[partners.get(index) ?? merged.length] ?? item),
    ...live.filter((_item, index) => !taken.has(index)),
  ];
}

/** The stated value, with each list that is a set and has the live items put in the live order. */
export function* inLiveOrder(stated: Json, live: Json | undefined, path: Path): Work<Json> {
  yield 1 + path.length / 4;
  if (isJsonObject(stated) && isJsonObject(live)) {
    const members: [string, Json | undefined][] = [];
    for (const [key, value] of Object.entries(stated))
      members.push([key, value && (yield* inLiveOrder(value, valueAt(live, key), [...path, key]))]);
    return Object.fromEntries(members);
  }
  if (!isJsonArray(stated) || !isJsonArray(live)) return stated;
  const [index, itemPath] = [new ItemIndex(live, stated.length), [...path, ITEM]];
  const { partners } = yield* pairItems([stated, live], index, path, {
    *candidates(one) {
      return [yield* index.candidatesFor(stated[one], SUPPOSING_DROPPED)];
    },
    fits: (one, other) => matches(stated[one], live[other], SUPPOSING_DROPPED, itemPath),
  });
  const items: { place: number; item: Json }[] = [];
  for (const [one, item] of stated.entries()) {
    const place = partners.get(one) ?? live.length;
    items.push({ place, item: yield* inLiveOrder(item, live[place], itemPath) });
  }
  if (!isOrdered(path) && partners.size === stated.length && stated.length === live.length)
    items.sort((left, right) => left.place - right.place);
  return items.map(({ item }) => item);
}
