// A list item that the server changes as it stores it never equals its stored form. Dry runs tell the two apart.
import { isJsonArray, jsonEqual, type Json } from '../../../api/json.js';
import { matches, STRICT } from './compare.js';
import { equivalenceText } from './differences.js';
import { isSameItem, ITEM, type Path } from './lists.js';

type List = readonly Json[];

/** What dry runs have shown about the items of one stated list and one live list, by index. */
export class ListEvidence {
  readonly #harmless = new Map<string, boolean>();
  readonly #storedForms = new Map<number, Json>();
  readonly #itemPath: Path;

  constructor(
    private readonly stated: List,
    private readonly live: List,
    private readonly path: Path,
  ) {
    this.#itemPath = [...path, ITEM];
  }

  /** Whether the live item is known to be what the stated one asks for. */
  fits(stated: number, live: number): boolean {
    const [form, item] = [this.#storedForms.get(stated), this.live[live]];
    return (
      this.#harmless.get(`${stated} ${live}`) === true ||
      matches(this.stated[stated], item, STRICT, this.#itemPath) ||
      (form !== undefined && jsonEqual(form, item))
    );
  }

  /** Whether the live item holds the stated one as stored. That proves nothing: a dropped `""` asked for no value. */
  suggests(stated: number, live: number): boolean {
    const form = this.#storedForms.get(stated);
    return form !== undefined && matches(form, this.live[live], STRICT, this.#itemPath);
  }

  wasTried(stated: number, live: number): boolean {
    return this.#harmless.has(`${stated} ${live}`);
  }

  /** Takes in what the server made of a probe's list. Returns whether any of it is new. */
  learn({ changed, added }: ProbedList, stored: Json | undefined): boolean {
    const known = this.#harmless.size + this.#storedForms.size;
    const missing = new Map<string, number>();
    for (const text of this.live.map((item) => equivalenceText(item)))
      missing.set(text, (missing.get(text) ?? 0) + 1);
    // Added items were sent first, so of equal items the last ones are the live ones.
    const others = (isJsonArray(stored) ? stored : [])
      .toReversed()
      .filter((item) => {
        const text = equivalenceText(item);
        const count = missing.get(text) ?? 0;
        if (count > 0) missing.set(text, count - 1);
        return count === 0;
      })
      .reverse();

    for (const [stated, live] of changed) {
      const harmless = missing.get(equivalenceText(this.live[live] ?? null)) === 0;
      this.#harmless.set(`${stated} ${live}`, harmless);
      const index = harmless ? -1 : others.findLastIndex((item) => this.#resembles(stated, item));
      if (index >= 0) others.splice(index, 1);
    }
    this.#noteStoredForms(added, others);
    return this.#harmless.size + this.#storedForms.size > known;
  }

  #resembles(stated: number, stored: Json): boolean {
    const item = this.stated[stated];
    return (
      isSameItem(this.path, item, stored) ||
      matches(item, stored, { ...STRICT, supposing: 'dropped' }, this.#itemPath)
    );
  }

  /** Items that the server left as they were are told by their content, and the others by their order. */
  #noteStoredForms(added: readonly number[], stored: Json[]): void {
    if (added.length !== stored.length) return;
    const altered = added.filter((stated) => {
      const text = equivalenceText(this.stated[stated] ?? null);
      const index = stored.findIndex((item) => equivalenceText(item) === text);
      if (index >= 0) stored.splice(index, 1);
      return index < 0;
    });
    for (const [index, stated] of altered.entries()) this.#storedForms.set(stated, stored[index] ?? null);
  }
}

/** One list that a probe changed. */
export interface ProbedList {
  readonly evidence: ListEvidence;
  /** Finds the list in the server's answer. */
  readonly locate: (answer: Json) => Json | undefined;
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
