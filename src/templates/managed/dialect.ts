import { withoutBookkeeping } from '../../api/object.js';
import type { TemplateOptions } from '../environment.js';
import { hubData } from '../functions/hub-data.js';
import { hubObjects, objectOf } from '../functions/hub-objects.js';
import { findFunction } from '../functions/library.js';
import { ANY, variadic, type CallContext, type TemplateFunction } from '../functions/signature.js';
import { indentFrom } from '../functions/strings.js';
import { ContextValue } from '../go-dialect/context.js';
import type { Dialect } from '../go-dialect/stages.js';
import { stringOf } from '../go/format/print.js';
import { toBytes, type Bytes } from '../go/values/bytes.js';
import { Dict, type Value } from '../go/values/value.js';
import { TemplateError } from '../template-error.js';
import type { TargetObject } from './environment.js';

export const OPENER = '{{';

/** Ends the run at once, so that nothing after `skipObject` can fail. */
export class ObjectSkipped extends Error {}

const indent = indentFrom(0n);

const skipObject = variadic([], ANY, (_, args, context) => {
  const [skips = true] = args;
  if (args.length > 1) {
    throw new TemplateError(`expected one optional boolean argument but received ${args.length} arguments`);
  }
  if (typeof skips !== 'boolean') {
    throw new TemplateError(`expected boolean but received '${stringOf(skips, context)}'`);
  }
  if (skips) throw new ObjectSkipped();
  return '';
});

/** Only an `object` definition can be skipped, and a `message` reads nothing from the cluster. */
export type Use = 'object' | 'raw' | 'message';

export function dialectFor(use: Use, options: TemplateOptions): Dialect {
  const find = (name: string): TemplateFunction | undefined => {
    if (use === 'message' && (Object.hasOwn(hubData, name) || Object.hasOwn(hubObjects, name)))
      return undefined;
    if (!options.denylist.includes(name)) {
      if (name === 'skipObject' && use === 'object') return skipObject;
      if (name === 'indent' && use !== 'message') return indent;
    }
    const found = findFunction(name, options);
    // A message has Sprig's own `indent`, which pads the first line too.
    return name === 'indent' ? (found?.handlebars ?? found) : found;
  };
  return { opener: OPENER, closer: '}}', builtInColumns: 0, findFunction: find };
}

/** A struct of the variables that are available, so that using another is an error. */
export function targetContext({ namespace, name, object }: TargetObject, context: CallContext): Value {
  const fields: [name: Bytes, type: string, value: Value][] = [];
  if (name !== undefined) {
    const live = object ?? {};
    // The last-applied annotation of a Secret repeats its data, where reading it would go unnoticed.
    const shown = live.kind === 'Secret' ? withoutBookkeeping(live) : live;
    fields.push(['Object', 'map[string]interface {}', objectOf(shown, context)]);
  }
  if (namespace !== undefined) fields.push(['ObjectNamespace', 'string', toBytes(namespace)]);
  if (name !== undefined) fields.push(['ObjectName', 'string', toBytes(name)]);
  const declared = fields.map(([field, type]) => `${field} ${type}`).join('; ');
  return new ContextValue(
    { type: declared === '' ? 'struct {}' : `struct { ${declared} }`, names: fields.map(([field]) => field) },
    Dict.of(fields.map(([field, , value]) => [field, value] as const)),
    context,
  );
}
