import { isJsonArray, isJsonObject, jsonEqual, valueAt, type Json } from '../../../api/json.js';
import { matches, statesEmpty, STRICT } from './compare.js';
import { Evidence, type ListEvidence, type ProbedList } from './evidence.js';
import { isOrdered, isSameItem, ITEM, sharesName, type Path } from './lists.js';
import { Pairing, type Fits } from './pairing.js';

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
export function merge(
  stated: Json,
  live: Json | undefined,
  path: Path,
  options: MergeOptions = { evidence: new Evidence() },
  locate: Locate = (answer) => answer,
): Json {
  if (live !== undefined && matches(stated, live, STRICT, path)) return live;
  if (isJsonArray(stated) && isJsonArray(live)) return mergeList(stated, live, path, options, locate);
  if (!isJsonObject(stated) || !isJsonObject(live) || statesEmpty(stated, path)) return stated;
  const members = Object.entries(stated).flatMap(([key, value]): [string, Json][] => {
    const locateMember: Locate = (answer) => valueAt(locate(answer), key);
    return value === undefined
      ? []
      : [[key, merge(value, valueAt(live, key), [...path, key], options, locateMember)]];
  });
  return { ...live, ...Object.fromEntries(members) };
}

/** The index of the live partner of each stated item that has one. */
function partnersIn(pairing: Pairing, live: List): Map<number, number> {
  return new Map(
    live.flatMap((_item, index): [number, number][] => {
      const stated = pairing.partnerOf(index);
      return stated === undefined ? [] : [[stated, index]];
    }),
  );
}

function pairItems(stated: List, live: List, path: Path, fits: Fits): Map<number, number> {
  const indexes = [...stated.keys()];
  const complete = new Pairing(live.length);
  if (indexes.every((index) => complete.add(index, fits))) return partnersIn(complete, live);

  // Items with an identity choose first: one that was left over would be added under one that is taken.
  const identified = indexes.filter((index) => isSameItem(path, stated[index], stated[index]));
  const fitsOr =
    (same: typeof isSameItem): Fits =>
    (one, other) =>
      same(path, stated[one], live[other]) || fits(one, other);
  const pairing = new Pairing(live.length);
  for (const index of identified) pairing.add(index, fits);
  for (const index of identified) pairing.add(index, fitsOr(sharesName));
  for (const index of [...identified, ...indexes]) pairing.add(index, fitsOr(isSameItem));
  return partnersIn(pairing, live);
}

function guessPartners(
  [stated, live]: readonly [List, List],
  partners: ReadonlyMap<number, number>,
  path: Path,
  evidence: ListEvidence,
  guess: Guess,
): Map<number, number> {
  if (guess === 'none') return new Map();
  const [taken, itemPath] = [new Set(partners.values()), [...path, ITEM]];
  const mayFit: Fits = (one, other) =>
    !taken.has(other) &&
    !evidence.wasTried(one, other) &&
    (guess === 'any' ||
      evidence.suggests(one, other) ||
      matches(stated[one], live[other], { ...STRICT, supposing: guess }, itemPath));
  const pairing = new Pairing(live.length);
  for (const index of stated.keys()) if (!partners.has(index)) pairing.add(index, mayFit);
  return partnersIn(pairing, live);
}

/** A list that complies stays as it is. Any other becomes the stated items in order, and then the rest. */
function mergeList(stated: List, live: List, path: Path, options: MergeOptions, locate: Locate): List {
  const { probe } = options;
  const evidence = options.evidence.of(stated, live, path);
  const partners = pairItems(stated, live, path, (one, other) => evidence.fits(one, other));
  const guesses = guessPartners([stated, live], partners, path, evidence, probe?.guess ?? 'none');
  // A guess is confirmed or refuted as a whole, so the lists inside it are not recorded.
  const inGuess = { ...options, probe: probe && { ...probe, lists: [] } };

  const merged = [...live];
  const changed: [number, number][] = [];
  for (const [one, other] of [...partners, ...guesses]) {
    if (evidence.fits(one, other)) continue;
    const locateItem: Locate = (answer) => {
      const list = locate(answer);
      return isJsonArray(list) ? list.find((item) => isSameItem(path, merged[other], item)) : undefined;
    };
    const itemOptions = guesses.has(one) ? inGuess : options;
    merged[other] = merge(stated[one] ?? null, live[other], [...path, ITEM], itemOptions, locateItem);
    if (!jsonEqual(merged[other], live[other])) changed.push([one, other]);
  }
  const added = [...stated.keys()].filter((index) => !partners.has(index) && !guesses.has(index));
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
export function inLiveOrder(stated: Json, live: Json | undefined, path: Path): Json {
  if (isJsonObject(stated) && isJsonObject(live)) {
    return Object.fromEntries(
      Object.entries(stated).map(([key, value]) => [
        key,
        value === undefined ? value : inLiveOrder(value, valueAt(live, key), [...path, key]),
      ]),
    );
  }
  if (!isJsonArray(stated) || !isJsonArray(live)) return stated;
  const itemPath = [...path, ITEM];
  const fits: Fits = (one, other) =>
    matches(stated[one], live[other], { ...STRICT, supposing: 'dropped' }, itemPath);
  const partners = pairItems(stated, live, path, fits);
  const items = stated.map((item, index) => {
    const place = partners.get(index) ?? live.length;
    return { place, item: inLiveOrder(item, live[place], itemPath) };
  });
  if (!isOrdered(path) && partners.size === stated.length && stated.length === live.length)
    items.sort((left, right) => left.place - right.place);
  return items.map(({ item }) => item);
}
