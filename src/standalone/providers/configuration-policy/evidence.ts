// A list item that the server changes as it stores it never equals its stored form. Dry runs tell the two apart.
import { isJsonArray, jsonEqual, type Json } from '../../../api/json.js';
import { matches, SUPPOSING_DROPPED } from './compare.js';
import { STRICT } from './comparison-rules.js';
import { equivalenceText } from './differences.js';
import { ItemIndex, type Bucket } from './item-index.js';
import { identitiesOf, isSameItem, ITEM, type Path } from './lists.js';
import { Pairing, type Relation } from './pairing.js';
import type { Work } from './work.js';

type List = readonly Json[];

function* textsOf(items: List): Work<string[]> {
  const texts: string[] = [];
  for (const item of items) texts.push(yield* equivalenceText(item));
  return texts;
}

/** The indexes of the texts that `others` has no equal for. Of equal ones the first are left: a probe adds there. */
function* surplus(texts: readonly string[], others: readonly string[]): Work<number[]> {
  const counts = new Map<string, number>();
  for (const text of others) {
    yield 1;
    counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  const left: number[] = [];
  for (let index = texts.length - 1; index >= 0; index--) {
    yield 1;
    const text = texts[index] ?? '';
    const count = counts.get(text) ?? 0;
    if (count > 0) counts.set(text, count - 1);
    else left.push(index);
  }
  return left.reverse();
}

/** The items that may be versions of this one. */
export function* sameItemCandidates(index: ItemIndex, path: Path, item: Json | undefined): Work<Bucket[]> {
  const buckets: Bucket[] = [];
  for (const identity of identitiesOf(path, item)) buckets.push(yield* index.candidatesFor(identity, STRICT));
  return buckets;
}

/** What dry runs have shown about the items of one stated list and one live list, by index. */
export class ListEvidence implements Relation {
  readonly index: ItemIndex;
  /** By stated and then live item, whether merging the one into the other changed nothing. */
  readonly #harmless = new Map<number, Map<number, boolean>>();
  readonly #storedForms = new Map<number, Json>();
  readonly #itemPath: Path;

  constructor(
    private readonly stated: List,
    private readonly live: List,
    private readonly path: Path,
  ) {
    this.#itemPath = [...path, ITEM];
    this.index = new ItemIndex(live, stated.length);
  }

  /** Also those that `suggests` accepts. */
  *candidates(stated: number): Work<Bucket[]> {
    const buckets = [yield* this.index.candidatesFor(this.stated[stated], STRICT)];
    const form = this.#storedForms.get(stated);
    if (form !== undefined) buckets.push(yield* this.index.candidatesFor(form, STRICT));
    for (const live of this.#harmless.get(stated)?.keys() ?? []) buckets.push([live]);
    return buckets;
  }

  /** Whether the live item is known to be what the stated one asks for. */
  *fits(stated: number, live: number): Work<boolean> {
    const [form, item] = [this.#storedForms.get(stated), this.live[live]];
    return (
      this.#harmless.get(stated)?.get(live) === true ||
      (yield* matches(this.stated[stated], item, STRICT, this.#itemPath)) ||
      (form !== undefined && jsonEqual(form, item))
    );
  }

  /** Whether the live item holds the stated one as stored. That proves nothing: a dropped `""` asked for no value. */
  *suggests(stated: number, live: number): Work<boolean> {
    const form = this.#storedForms.get(stated);
    return form !== undefined && (yield* matches(form, this.live[live], STRICT, this.#itemPath));
  }

  wasTried(stated: number, live: number): boolean {
    return this.#harmless.get(stated)?.has(live) ?? false;
  }

  /** Takes in what the server made of a probe's list. Returns whether any of it is new. */
  *learn({ changed, added }: ProbedList, stored: Json | undefined): Work<boolean> {
    const items = isJsonArray(stored) ? stored : [];
    const [texts, liveTexts] = [yield* textsOf(items), yield* textsOf(this.live)];
    const gone = new Set((yield* surplus(liveTexts, texts)).map((index) => liveTexts[index]));
    // A changed item is looked for from the end, since the added ones come first.
    const others = (yield* surplus(texts, liveTexts)).map((index) => items[index] ?? null).reverse();
    const [pairing, resembles] = [new Pairing(), this.#resemblance(others, changed.length)];
    const known = this.#storedForms.size;
    let isNew = false;
    for (const [stated, live] of changed) {
      yield 1;
      const harmless = !gone.has(liveTexts[live]);
      isNew ||= !this.wasTried(stated, live);
      this.#harmless.set(
        stated,
        (this.#harmless.get(stated) ?? new Map<number, boolean>()).set(live, harmless),
      );
      if (!harmless) yield* pairing.addIfFree(stated, resembles);
    }
    const taken = new Set(pairing.partners.values());
    yield* this.#noteStoredForms(added, others.filter((_item, index) => !taken.has(index)).reverse());
    return isNew || this.#storedForms.size > known;
  }

  #resemblance(stored: List, lookups: number): Relation {
    const { stated, path } = this;
    const [index, itemPath] = [new ItemIndex(stored, lookups), this.#itemPath];
    return {
      *candidates(one) {
        const alike = yield* index.candidatesFor(stated[one], SUPPOSING_DROPPED);
        return [...(yield* sameItemCandidates(index, path, stated[one])), alike];
      },
      *fits(one, other) {
        return (
          isSameItem(path, stated[one], stored[other]) ||
          (yield* matches(stated[one], stored[other], SUPPOSING_DROPPED, itemPath))
        );
      },
    };
  }

  /** Items that the server left as they were are told by their content, and the others by their order. */
  *#noteStoredForms(added: readonly number[], stored: List): Work<void> {
    if (added.length !== stored.length) return;
    const sent = yield* textsOf(added.map((index) => this.stated[index] ?? null));
    const texts = yield* textsOf(stored);
    const forms = (yield* surplus(texts, sent)).map((index) => stored[index] ?? null);
    for (const [place, index] of (yield* surplus(sent, texts)).entries())
      this.#storedForms.set(added[index] ?? index, forms[place] ?? null);
  }
}

/** One list that a probe changed. */
export interface ProbedList {
  readonly evidence: ListEvidence;
  /** Finds the list in the server's answer. */
  readonly locate: (answer: Json) => Work<Json | undefined>;
  /** Each stated item that was merged into a live one and changed it. */
  readonly changed: readonly (readonly [stated: number, live: number])[];
  readonly added: readonly number[];
}

/** For one definition and one version of a live object, whose lists it knows by reference. */
export class Evidence {
  readonly #lists = new Map<List, Map<List, ListEvidence>>();

  of(stated: List, live: List, path: Path): ListEvidence {
    const byLive = this.#lists.get(stated) ?? new Map<List, ListEvidence>();
    const evidence = byLive.get(live) ?? new ListEvidence(stated, live, path);
    this.#lists.set(stated, byLive.set(live, evidence));
    return evidence;
  }
}
