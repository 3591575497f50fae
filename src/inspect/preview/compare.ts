import { structuredPatch } from 'diff';
import { LRUCache } from 'lru-cache';
import { MARKER_PREFIX } from '../../api/ciphertext.js';
import { encodeJson } from '../../api/json-codec.js';
import { isJsonArray, isJsonObject, jsonEqual, valueAt, type Json, type JsonObject } from '../../api/json.js';
import { oncePer } from '../../api/memo.js';
import { without } from '../../api/object.js';
import type { Policy } from '../../api/policy.js';
import { ANNOTATIONS, BOOKKEEPING_ANNOTATIONS, LABELS } from '../../api/well-known.js';
import {
  allowing,
  linesOf,
  mapLines,
  MASK,
  maskCiphertext,
  type LineMask,
} from '../../encryption/redaction/mask.js';
import { digestOf } from '../../hub/cached-policy.js';
import { withoutIvs, yamlOf } from './document.js';
import { manifestOf, PLAIN_MASK, type Preview } from './renderer.js';

const VARIES = '(varies)';
const MAX_EDITS = 5000;
const REMEMBERED_LENGTH = 16 * 2 ** 20;

interface Comparison {
  readonly old: Policy;
  readonly preview: Preview;
  /** What the hub gives without the files, which tells the old replica's secrets from its other values. */
  readonly earlier: Preview | undefined;
  /** Shows the old replica's lines that no render accounts for, though any may have come from a Secret. */
  readonly showsStale: boolean;
}

interface Difference {
  /** A masked unified diff. */
  readonly lines: readonly string[];
  /** Some line is masked only because no render accounts for it. */
  readonly hidesStale: boolean;
}

type Part = Json | undefined;

/** Gives `value` with a marker wherever two renders, `one` and `other`, disagree. */
function blur(value: Part, one: Part, other: Part): Part {
  if (value === undefined || jsonEqual(one, other)) return value;
  if (isJsonObject(value) && isJsonObject(one) && isJsonObject(other)) return blurObject(value, one, other);
  if (isJsonArray(value) && isJsonArray(one) && isJsonArray(other))
    return value.map((item, index) => blur(item, one[index], other[index]) ?? null);
  if (typeof value !== 'string' || typeof one !== 'string' || typeof other !== 'string') return VARIES;
  const [lines, others] = [one.split('\n'), other.split('\n')];
  if (lines.length !== others.length) return VARIES;
  return value
    .split('\n')
    .map((line, index) => (lines[index] === others[index] ? line : VARIES))
    .join('\n');
}

function blurObject(value: JsonObject, one: JsonObject, other: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, blur(part, valueAt(one, key), valueAt(other, key))]),
  );
}

/** Without bookkeeping, and what only says which cluster it is for. */
const documentOf = oncePer((replica: Policy): JsonObject => {
  const { namespace, labels = {}, annotations = {} } = replica;
  const own = [LABELS.clusterName, LABELS.clusterNamespace].filter((key) => labels[key] === namespace);
  const metadata = {
    labels: without(labels, ...own),
    annotations: without(
      annotations,
      ANNOTATIONS.lastApplied,
      ...BOOKKEEPING_ANNOTATIONS,
      ANNOTATIONS.parentHistoryId,
    ),
  };
  return withoutIvs({ metadata, spec: manifestOf(replica).spec });
});

const linesIn = oncePer(linesOf);

/** `onStale` is called for each line that is hidden only for want of a render that has it. */
function oldMask({ old, preview, earlier, showsStale }: Comparison, onStale: () => void): LineMask {
  const renders = [preview, ...(earlier ? [earlier] : [])].map(({ replica, mask }) => ({
    mask,
    lines: new Set(Array.from(linesIn(documentOf(replica)), maskCiphertext)),
  }));
  // These are needed only for a line that no render has, which is rare.
  let untemplated: ReadonlySet<string> | undefined;
  let allow: ((line: string) => string) | undefined;
  return (line, inSecret) => {
    const text = maskCiphertext(line);
    const masks = renders.filter(({ lines }) => lines.has(text)).map(({ mask }) => mask(line, inSecret));
    if (masks.length > 0) return masks.find((masked) => masked !== text) ?? text;
    if (text === MARKER_PREFIX + MASK) return text;
    if (inSecret) return MASK;
    // Templates reach nothing outside the definitions.
    untemplated ??= linesOf(documentOf({ ...old, spec: { ...old.spec, 'policy-templates': [] } }));
    if (showsStale || untemplated.has(line)) return text;
    onStale();
    allow ??= allowing(renders.flatMap(({ lines }) => [...lines]));
    return allow(line);
  };
}

/** Masks one side, and marks each hidden value that the other side lacks. */
function shown(document: JsonObject, other: JsonObject, mask: LineMask, side: string): JsonObject {
  const others = linesIn(other);
  return mapLines(document, (line, inSecret) => {
    const masked = line === VARIES || line === MASK ? line : mask(line, inSecret);
    return masked === line || others.has(line) ? masked : masked.replaceAll(MASK, `${MASK} (${side})`);
  });
}

const patches = new LRUCache<string, readonly string[]>({ max: 100 });

function patchOf(before: JsonObject | undefined, after: JsonObject | undefined): readonly string[] {
  const key = digestOf([before ?? null, after ?? null]);
  const known = patches.get(key);
  if (known) return known;
  const options = { context: 3, maxEditLength: MAX_EDITS };
  const lines = structuredPatch(
    '',
    '',
    before ? yamlOf(before) : '',
    after ? yamlOf(after) : '',
    '',
    '',
    options,
  )?.hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]) ?? [`@@ more than ${MAX_EDITS} lines differ @@`];
  patches.set(key, lines);
  return lines;
}

/** Leaves out of a replica what the preview cannot tell in advance. */
function foreseeable({ replica, variant, keyRefused }: Preview, other = replica): JsonObject {
  const document = documentOf(other);
  const steady = variant ? blurObject(document, documentOf(replica), documentOf(variant)) : document;
  return keyRefused ? mapLines(steady, maskCiphertext) : steady;
}

function differenceOf(comparison: Comparison): Difference | undefined {
  const { old, preview } = comparison;
  const [before, after] = [foreseeable(preview, old), foreseeable(preview)];
  if ((preview.variant || preview.keyRefused) && jsonEqual(before, after)) return undefined;
  let hidesStale = false;
  const mask = oldMask(comparison, () => (hidesStale = true));
  const unchanged = linesIn(before);
  const newMask: LineMask = (line, inSecret) => (unchanged.has(line) ? mask : preview.mask)(line, inSecret);
  const lines = patchOf(shown(before, after, mask, 'before'), shown(after, before, newMask, 'after'));
  return { lines, hidesStale };
}

/** All that decides the difference. `undefined` where a mask or a variant has a part in it too. */
function inputsOf({ old, preview, earlier, showsStale }: Comparison): string | undefined {
  const renders = earlier ? [preview, earlier] : [preview];
  if (preview.variant || renders.some(({ mask }) => mask !== PLAIN_MASK)) return undefined;
  const documents = [old, ...renders.map(({ replica }) => replica)].map(documentOf);
  return encodeJson([showsStale, preview.keyRefused, documents]);
}

const differences = new LRUCache<string, Difference>({
  max: 100,
  maxSize: REMEMBERED_LENGTH,
  sizeCalculation: (_, inputs) => inputs.length,
});

/** `undefined` where the two differ in nothing that can be foreseen. Clusters that are alike share the work. */
export function compare(comparison: Comparison): Difference | undefined {
  const inputs = inputsOf(comparison);
  if (inputs === undefined) return differenceOf(comparison);
  const difference = differences.get(inputs) ?? differenceOf(comparison);
  if (difference) differences.set(inputs, difference);
  return difference;
}

/** The whole of a new replica, as a masked unified diff. */
export function addition(preview: Preview): readonly string[] {
  const document = foreseeable(preview);
  return patchOf(undefined, shown(document, document, preview.mask, 'after'));
}

/** Two versions of any object as a masked unified diff. An absent one is not there on that side. */
export function maskedPatch(
  before: JsonObject | undefined,
  after: JsonObject | undefined,
  mask: LineMask,
): readonly string[] {
  return patchOf(
    before && shown(before, after ?? before, mask, 'before'),
    after && shown(after, before ?? after, mask, 'after'),
  );
}

/** Whether the policy's text could put a Secret's value in a replica unencrypted. */
export function mayExposeSecrets({ spec }: Policy, legacySecretDetection = false): boolean {
  const text = encodeJson(spec);
  return text.includes('Secret') && (legacySecretDetection || text.includes('lookup'));
}
