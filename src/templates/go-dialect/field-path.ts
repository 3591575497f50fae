import { toText, type Bytes } from '../go/values/bytes.js';
import { lastStartingBy, type Source } from './source.js';

/** The indentation, the list dashes and the key of a line of the emitted YAML. */
const LINE = /^( *)((?:- )*)(?:([^\s:]+):(?: |$))?/;

/**
 * Names the field, such as `spec.object-templates[0].objectDefinition.data.site`, that holds a line. Go's errors
 * count lines in the YAML form of the definition, which its author never sees.
 */
export function fieldAtLine({ text, scalars }: Source, lineNumber: number): string {
  const open: { readonly column: number; readonly step: Bytes | number }[] = [];
  const enter = (column: number, key?: Bytes): void => {
    let sibling: (typeof open)[number] | undefined;
    while ((open.at(-1)?.column ?? -1) >= column) sibling = open.pop();
    const index = sibling?.column === column && typeof sibling.step === 'number' ? sibling.step + 1 : 0;
    open.push({ column, step: key ?? index });
  };

  let offset = 0;
  for (const line of text.split('\n', lineNumber)) {
    const scalar = lastStartingBy(scalars, offset);
    const insideScalar = scalar !== undefined && scalar.start < offset && offset < scalar.end;
    offset += line.length + 1;
    if (insideScalar) continue;
    const [, indentation = '', dashes = '', key] = LINE.exec(line) ?? [];
    for (let at = 0; at < dashes.length; at += 2) enter(indentation.length + at);
    if (key !== undefined) enter(indentation.length + dashes.length, key);
  }
  return toText(
    open
      .map(({ step }) => (typeof step === 'number' ? `[${step}]` : `.${step}`))
      .join('')
      .slice(1),
  );
}
