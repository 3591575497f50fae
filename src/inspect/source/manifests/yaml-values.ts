import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../../api/json.js';
import { LIMITS, TOO_DEEP } from './manifest.js';
import { resolvePlain, resolveTagged } from './scalars.js';
import type { Source } from './source.js';

const VALUE_WEIGHT = 16;

/** A value with the size and the depth that it has once its aliases are written out. */
interface Measured {
  readonly value: Json;
  readonly weight: number;
  readonly depth: number;
}

const NOTHING: Measured = { value: null, weight: VALUE_WEIGHT, depth: 0 };

function collection(value: Json, members: readonly Measured[]): Measured {
  return {
    value,
    weight: members.reduce((sum, { weight }) => sum + weight, VALUE_WEIGHT),
    depth: members.reduce((deepest, { depth }) => Math.max(deepest, depth), 0) + 1,
  };
}

/** Turns the documents of one file into JSON. An alias shares its anchor's value, so it costs nothing here. */
export class ValueReader {
  readonly #anchors = new Map<string, Measured | undefined>();
  #aliased = 0;

  constructor(private readonly source: Source) {}

  read(root: ParsedNode): Json {
    this.#anchors.clear();
    return this.#node(root).value;
  }

  #refuse(node: ParsedNode, reason: string): never {
    throw this.source.errorAt(node.range[0], reason);
  }

  #node(node: ParsedNode | null): Measured {
    if (!node) return NOTHING;
    if (isAlias(node)) {
      const target = this.#anchors.get(node.source);
      if (!target)
        this.#refuse(node, 'this alias follows no complete anchor: quote a value that starts with "*"');
      this.#aliased += target.weight;
      if (this.#aliased > LIMITS.aliasedCharacters)
        this.#refuse(node, `its aliases expand to more than ${LIMITS.aliasedCharacters / 2 ** 20} MiB`);
      return target;
    }
    if (node.anchor) this.#anchors.set(node.anchor, undefined);
    const measured = isScalar(node)
      ? this.#scalar(node)
      : isMap(node)
        ? this.#mapping(node)
        : this.#list(node);
    if (measured.depth > LIMITS.depth) this.#refuse(node, TOO_DEEP);
    if (node.anchor) this.#anchors.set(node.anchor, measured);
    return measured;
  }

  #scalar(node: Scalar.Parsed): Measured {
    const { tag, type, source: text } = node;
    const value = tag ? resolveTagged(tag, text) : type === 'PLAIN' ? resolvePlain(text) : text;
    if (value === undefined) this.#refuse(node, 'this value is not of the type that its tag names');
    if (typeof value === 'number' && !Number.isFinite(value))
      this.#refuse(node, 'JSON has no such number: quote it');
    return { value, weight: VALUE_WEIGHT + text.length, depth: 0 };
  }

  #list(node: ParsedNode): Measured {
    const items = isSeq<ParsedNode>(node) ? node.items.map((item) => this.#node(item)) : [];
    return collection(
      items.map(({ value }) => value),
      items,
    );
  }

  /** As in kubectl, the last of two equal keys wins, even if a merge brought it. */
  #mapping(node: YAMLMap.Parsed): Measured {
    const entries: [string, Json | undefined][] = [];
    const members: Measured[] = [];
    for (const pair of node.items) {
      const [key, member] = [this.#node(pair.key), this.#node(pair.value)];
      members.push(key, member);
      if (isScalar(pair.key) && pair.key.type === 'PLAIN' && key.value === '<<') {
        for (const merged of this.#merged(pair.key, member.value))
          for (const entry of Object.entries(merged)) entries.push(entry);
      } else if (typeof key.value === 'object') {
        this.#refuse(
          pair.key,
          'a key must be a string, a number or a boolean: quote a value that starts with "{{"',
        );
      } else entries.push([String(key.value), member.value]);
    }
    // This defines own members, so `__proto__` is a key like any other.
    return collection(Object.fromEntries(entries), members);
  }

  #merged(key: ParsedNode, value: Json): JsonObject[] {
    return (isJsonArray(value) ? [...value].reverse() : [value]).map((item) =>
      isJsonObject(item) ? item : this.#refuse(key, '"<<" merges a mapping or a list of mappings'),
    );
  }
}
