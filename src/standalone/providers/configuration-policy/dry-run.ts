import { canonicalJson, jsonEqual, valueAt, type JsonObject } from '../../../api/json.js';
import { versionOf } from '../../../api/object.js';
import { hasStatus } from '../../../kube/errors.js';
import { isRefusal } from '../../member-cache/outage.js';
import { comparable } from './diff.js';
import { differingFields } from './differences.js';
import { Evidence, type ProbedList } from './evidence.js';
import type { Guess } from './merge.js';
import type { EvaluationRun } from './run.js';
import type { EntryTarget } from './targets.js';
import { compareObject } from './wanted-object.js';
import type { Work } from './work.js';

/** The likeliest first. The last is tried only if the server refuses the stated items beside the live ones. */
const GUESSES: readonly Guess[] = ['dropped', 'defaulted', 'none', 'any'];
const PROBES_PER_GUESS = 3;
/** For encoding a request and decoding its answer. */
const CHARACTERS_PER_STEP = 16;

type Answer = { readonly stored: JsonObject } | { readonly error: unknown };

type Prediction = Answer & {
  /** The update that repairs the object. */
  readonly wanted: JsonObject;
  /** Where the object would change. If the server accepts the update and there is none, the object complies. */
  readonly fields: readonly (readonly string[])[];
};

/** Returns whether any of what the answer shows is new. */
function* learnFrom(stored: JsonObject, lists: readonly ProbedList[]): Work<boolean> {
  let isNew = false;
  for (const list of lists) if (yield* list.evidence.learn(list, yield* list.locate(stored))) isNew = true;
  return isNew;
}

/** Asks the server, by dry runs, what enforcing would make of one version of an object. */
export class DryRuns {
  readonly #answers = new Map<string, Answer>();
  readonly #evidence = new Evidence();

  constructor(
    private readonly run: EvaluationRun,
    private readonly target: EntryTarget,
    private readonly live: JsonObject,
  ) {}

  /** `stale` means that the server has another version of the object. */
  async predict(first: JsonObject): Promise<Prediction | 'stale'> {
    const { live } = this;
    const wanted = this.target.entry.complianceType === 'musthave' ? await this.#probe(first) : first;
    const answer = jsonEqual(wanted, live) ? { stored: live } : await this.#ask(wanted);
    const fields = await ('stored' in answer
      ? this.#changesIn(answer.stored, wanted)
      : this.#askedBy(wanted));
    const answers = [...this.#answers.values()];
    if (answers.some((one) => this.#isStale(one))) return 'stale';
    const unanswered = answers.find((one) => 'error' in one && !isRefusal(one.error));
    if (unanswered) return { ...unanswered, wanted, fields };
    // If nothing was accepted, later updates may hold second copies of items, and blame those.
    const allInvalid = answers.every((one) => 'error' in one && hasStatus(one.error, 422));
    return { ...((allInvalid ? answers[0] : undefined) ?? answer), wanted, fields };
  }

  #isStale(answer: Answer): boolean {
    return 'error' in answer
      ? hasStatus(answer.error, 404, 409)
      : versionOf(answer.stored).uid !== versionOf(this.live).uid;
  }

  async #ask(object: JsonObject): Promise<Answer> {
    const { evaluation, budget } = this.run;
    const text = await budget.run(() => canonicalJson(object));
    budget.spend('comparisonSteps', text.length / CHARACTERS_PER_STEP);
    const known = this.#answers.get(text);
    if (known) return known;
    budget.spend('dryRuns', 1);
    const answer = await evaluation.member.update(this.target.resource, object, { dryRun: true }).then(
      (stored) => ({ stored }),
      (error: unknown) => ({ error }),
    );
    this.#answers.set(text, answer);
    return answer;
  }

  /** Finds out which stated list items the live object has already, and gives the merge that follows from it. */
  async #probe(first: JsonObject): Promise<JsonObject> {
    const { budget } = this.run;
    const { definition, entry } = this.target;
    const evidence = this.#evidence;
    const mergeFor = async (probe?: { guess: Guess; lists: ProbedList[] }): Promise<JsonObject> =>
      (await budget.complete(compareObject(definition, this.live, entry, { evidence, probe }))).wanted;
    let refused = false;
    for (const guess of GUESSES) {
      if (guess === 'any' && !refused) break;
      for (let round = 0; round < PROBES_PER_GUESS; round++) {
        const lists: ProbedList[] = [];
        const probe = await mergeFor({ guess, lists });
        if (lists.length === 0) return this.#answers.size === 0 ? first : probe;
        const answer = await this.#ask(probe);
        refused = 'error' in answer;
        if ('error' in answer) {
          // An outage, a conflict or a broken webhook is the same for every probe.
          if (!hasStatus(answer.error, 400, 403, 422)) return probe;
          break;
        }
        if (!(await budget.complete(learnFrom(answer.stored, lists)))) break;
      }
    }
    return mergeFor();
  }

  #differences(updated: JsonObject): Promise<string[][]> {
    const { entry, resource } = this.target;
    const kind = entry.complianceType === 'mustonlyhave' ? resource.kind : undefined;
    return this.run.budget.complete(differingFields(comparable(this.live), comparable(updated), kind));
  }

  /** With no stored form to go by, a field that the update lacks is most likely a default. */
  async #askedBy(wanted: JsonObject): Promise<string[][]> {
    const fields = await this.#differences(wanted);
    const stated = fields.filter((keys) => valueAt(wanted, ...keys) !== undefined);
    return stated.length > 0 ? stated : fields;
  }

  /** Leaves out what the server changes at any write and the definition has no part in, such as a time stamp. */
  async #changesIn(stored: JsonObject, wanted: JsonObject): Promise<string[][]> {
    const { live } = this;
    const fields = await this.#differences(stored);
    const isUnasked = (keys: readonly string[]): boolean => {
      const sent = valueAt(wanted, ...keys);
      return (
        jsonEqual(sent, valueAt(live, ...keys)) ||
        (sent === undefined && valueAt(stored, ...keys) !== undefined)
      );
    };
    if (!fields.some(isUnasked)) return fields;
    const unchanged = await this.#ask(live);
    if ('error' in unchanged) return fields;
    return fields.filter(
      (keys) => !isUnasked(keys) || jsonEqual(valueAt(unchanged.stored, ...keys), valueAt(live, ...keys)),
    );
  }
}
