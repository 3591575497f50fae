import type { RE2JS } from 're2js';
import { toBytes, toText, type Bytes } from '../values/bytes.js';

/** Literal text, or the number of a group. */
export type Piece = Bytes | number;

const REFERENCE = /\$(?:\$|\{([\p{L}\p{Nd}_]+)\}|([\p{L}\p{Nd}_]+))/uy;

function groupNamed(name: string, program: RE2JS): Piece {
  if (/^(?:0|[1-9]\d*)$/.test(name)) return Number(name);
  const groups = program.namedGroups();
  return (Object.hasOwn(groups, name) ? groups[name] : undefined) ?? '';
}

/** A name is as long as it can be, so `$1x` is the group `1x`. An unknown group is empty. */
export function parseReplacement(replacement: Bytes, program: RE2JS): Piece[] {
  return (replacement.match(/\$\$|\$[^$]*|[^$]+/g) ?? []).flatMap((part) => {
    REFERENCE.lastIndex = 0;
    const [reference, braced, bare] = REFERENCE.exec(toText(part)) ?? [];
    if (reference === undefined) return [part];
    const name = braced ?? bare;
    return name === undefined ? ['$'] : [groupNamed(name, program), part.slice(toBytes(reference).length)];
  });
}
