import { isJsonObject, jsonEqual, objectAt, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import type { Patching, PatchFailure } from '../../api/override-spec.js';
import { OWN_GROUP } from '../../api/resources.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import type { Resumable } from '../../runtime/resumable.js';
import { STEPS_PER_MS } from '../../templates/limits.js';
import { Patcher, PatchError, PatchLimitError } from './json-patch.js';

const STEPS_PER_PATCH = 50;
const STEPS_PER_ANNOTATION = 10;
/** Its message is kept for each cluster. */
const STEPS_PER_FAILURE = 2000;
/** The steps after which the work may pause. */
const STEPS_PER_PIECE = 20_000;

const IDENTITY = [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']] as const;
const OWN_ANNOTATIONS: ReadonlySet<string> = new Set([
  ANNOTATIONS.templateError,
  ANNOTATIONS.encryptionIv,
  ANNOTATIONS.policyHistoryId,
  ANNOTATIONS.parentHistoryId,
]);

export interface Patched {
  readonly definitions: readonly JsonObject[];
  readonly failures: readonly PatchFailure[];
}

function annotationsOf(definition: JsonObject): JsonObject {
  return objectAt(definition, 'metadata', 'annotations') ?? {};
}

function refuseProtectedChanges(before: JsonObject, after: JsonObject, patcher: Patcher): void {
  const annotations = valueAt(after, 'metadata', 'annotations') ?? {};
  if (!isJsonObject(annotations)) throw new PatchError('metadata.annotations must be an object');
  const isUntouched = annotations === valueAt(before, 'metadata', 'annotations');
  const keys = isUntouched ? [] : Object.keys({ ...annotationsOf(before), ...annotations });
  patcher.spend(keys.length * STEPS_PER_ANNOTATION);
  const own = keys
    .filter((key) => OWN_ANNOTATIONS.has(key) || key.startsWith(`${OWN_GROUP}/`))
    .map((key) => ['metadata', 'annotations', key]);
  const differs = (path: readonly string[]): boolean =>
    !jsonEqual(valueAt(before, ...path), valueAt(after, ...path));
  const changed = IDENTITY.find(differs);
  if (changed) throw new PatchError(`a patch cannot change ${changed.join('.')}`);
  if (own.some(differs)) throw new PatchError("a patch cannot change the operator's own annotations");
}

function withTemplateError(definition: JsonObject, message: string): JsonObject {
  const annotations = { ...annotationsOf(definition), [ANNOTATIONS.templateError]: message };
  return { ...definition, metadata: { ...objectAt(definition, 'metadata'), annotations } };
}

function hasFailed(definition: JsonObject): boolean {
  return stringAt(annotationsOf(definition), ANNOTATIONS.templateError) !== undefined;
}

function failureOf(override: string, cause: string): PatchFailure {
  return { override, message: `PolicyOverride ${override} does not apply: ${cause}` };
}

type Patch = Pick<Patching, 'override'> & Patching['patches'][number];

/** The patching of one replica. */
class Run {
  readonly patcher: Patcher = new Patcher();
  /** The override that is being applied. */
  override = '';
  readonly #failures: PatchFailure[] = [];
  #pausedAt = 0;

  *patchAll(
    rendered: readonly JsonObject[],
    names: readonly (string | undefined)[],
    patchings: readonly Patching[],
  ): Resumable<Patched> {
    const byTemplate = this.#sort(names, patchings);
    // With no template to blame, any of them may be the one that must not run as written.
    const markForAll = this.#failures[0]?.message;
    const definitions: JsonObject[] = [];
    for (const [index, original] of rendered.entries()) {
      const patches = byTemplate.get(names[index]) ?? [];
      definitions.push(hasFailed(original) ? original : yield* this.#patchOne(original, patches, markForAll));
    }
    return { definitions, failures: this.#failures };
  }

  #sort(
    names: readonly (string | undefined)[],
    patchings: readonly Patching[],
  ): ReadonlyMap<string | undefined, readonly Patch[]> {
    const byTemplate = new Map(names.map((name) => [name, new Array<Patch>()]));
    for (const { override, patches, fault } of patchings) {
      this.override = override;
      this.patcher.spend((patches.length + 1) * STEPS_PER_PATCH);
      for (const patch of patches) byTemplate.get(patch.template)?.push({ ...patch, override });
      const stray = patches.find(({ template }) => !byTemplate.has(template));
      const cause = fault ?? (stray && `the policy has no template named ${stray.template}`);
      if (cause !== undefined) this.#fail(cause);
    }
    return byTemplate;
  }

  *#patchOne(original: JsonObject, patches: readonly Patch[], markForAll?: string): Resumable<JsonObject> {
    let [definition, mark] = [original, markForAll];
    for (const { override, template, patch } of patches) {
      this.override = override;
      try {
        const patched = this.patcher.apply(definition, patch);
        refuseProtectedChanges(definition, patched, this.patcher);
        definition = patched;
      } catch (error) {
        if (!(error instanceof PatchError)) throw error;
        const message = this.#fail(`template ${template}: ${error.message}`);
        mark ??= message;
      }
      if (this.patcher.steps - this.#pausedAt < STEPS_PER_PIECE) continue;
      this.#pausedAt = this.patcher.steps;
      yield;
    }
    return mark === undefined ? definition : withTemplateError(original, mark);
  }

  #fail(cause: string): string {
    this.patcher.spend(STEPS_PER_FAILURE);
    const failure = failureOf(this.override, cause);
    this.#failures.push(failure);
    return failure.message;
  }
}

/**
 * Patches one replica's rendered definitions. `names` are theirs as the root spells them. A definition that
 * a patch fails on gets the template-error annotation and no patch at all. Past the budget, all do. One that failed to render
 * stays as it is. `onCost` is told of the work, in about milliseconds.
 */
export function* patchDefinitions(
  rendered: readonly JsonObject[],
  names: readonly (string | undefined)[],
  patchings: readonly Patching[],
  onCost?: (costMs: number) => void,
): Resumable<Patched> {
  const run = new Run();
  const work = run.patchAll(rendered, names, patchings);
  for (;;) {
    const before = run.patcher.steps;
    try {
      const piece = work.next();
      if (piece.done) return piece.value;
    } catch (error) {
      if (!(error instanceof PatchLimitError)) throw error;
      const failure = { ...failureOf(run.override, error.message), failsAll: true };
      const definitions = rendered.map((one) =>
        hasFailed(one) ? one : withTemplateError(one, failure.message),
      );
      return { definitions, failures: [failure] };
    } finally {
      onCost?.((run.patcher.steps - before) / STEPS_PER_MS);
    }
    yield;
  }
}
