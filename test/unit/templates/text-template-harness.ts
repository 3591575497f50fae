import { FUNCTIONS } from '../../../src/templates/functions/library.js';
import type { CallContext } from '../../../src/templates/functions/signature.js';
import { executeToText, parseTemplate } from '../../../src/templates/go/text-template/template.js';
import { toBytes, toText } from '../../../src/templates/go/values/bytes.js';
import { Dict, List, type Value } from '../../../src/templates/go/values/value.js';
import { Budget } from '../../../src/templates/limits.js';
import { Replay } from '../../../src/templates/replay.js';
import { Secrets } from '../../../src/templates/secrets.js';
import { environment } from './harness.js';

/** Runs a template against `{n: nil, s: "héllo", t: true, l: ["a", nil], m: {k: "v"}}`. */
export function run(source: string, leftDelimiter = '{{', rightDelimiter = '}}'): string {
  const budget = new Budget();
  const host = environment();
  const secrets = new Secrets(undefined, budget);
  const context: CallContext = { typing: 'go', budget, environment: host, secrets, replay: new Replay(host) };
  const data = Dict.of(
    Object.entries<Value>({
      n: null,
      s: toBytes('héllo'),
      t: true,
      l: new List(['a', null]),
      m: Dict.of([['k', 'v']]),
    }),
  );
  const options = {
    name: 'tmpl',
    leftDelimiter,
    rightDelimiter,
    findFunction: (name: string) => FUNCTIONS.get(name),
  };
  return toText(executeToText(parseTemplate(toBytes(source), options), data, context));
}
