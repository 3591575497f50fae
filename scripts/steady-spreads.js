import ts from 'typescript';

/**
 * On Node 20, each run of a literal such as `{ ...object, added }` makes a hidden class of its own. That takes ten
 * times as long, slows every reader of the result, and leaves garbage that only a full collection frees. A literal
 * that begins with its prototype means the same and has none of these costs, so this gives each such literal one.
 */
export function withSteadySpreads(code) {
  const starts = [];
  const visit = (node) => {
    const [first, second] = ts.isObjectLiteralExpression(node) ? node.properties : [];
    if (second && ts.isSpreadAssignment(first)) starts.push(first.pos);
    ts.forEachChild(node, visit);
  };
  visit(ts.createSourceFile('module.js', code, ts.ScriptTarget.Latest));
  return [0, ...starts]
    .map((start, index) => code.slice(start, starts[index]))
    .join('__proto__: Object.prototype,');
}
