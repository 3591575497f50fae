import { quote } from '../go/format/quote.js';
import { formatUrl } from '../go/url/format.js';
import { hostnameOf, parseUrl, type Url } from '../go/url/parse.js';
import type { Bytes } from '../go/values/bytes.js';
import { Dict, kindOf } from '../go/values/value.js';
import type { Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';
import { DICT, fixed, STRING, type FunctionFamily } from './signature.js';

const STEPS_PER_URL = 40;
const STEPS_PER_BYTE = 2;

function parse(text: Bytes, failure: string, budget: Budget): Url {
  budget.step(STEPS_PER_URL + text.length * STEPS_PER_BYTE);
  try {
    return parseUrl(text);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    throw new TemplateError(`${failure}: parse ${quote(text)}: ${error.reason}`);
  }
}

function join(parts: Dict, budget: Budget): Bytes {
  budget.step(STEPS_PER_URL);
  const part = (key: string): Bytes => {
    const value = parts.get(key);
    if (value === undefined) return '';
    if (typeof value !== 'string') {
      throw new TemplateError(
        `unable to parse ${key} key, must be of type string, but ${kindOf(value)} found`,
      );
    }
    budget.step(value.length * STEPS_PER_BYTE);
    return value;
  };
  const user = part('userinfo');
  return formatUrl({
    scheme: part('scheme'),
    host: part('host'),
    path: part('path'),
    query: part('query'),
    opaque: part('opaque'),
    fragment: part('fragment'),
    userinfo:
      user === ''
        ? undefined
        : parse(`proto://${user}@host`, 'unable to parse userinfo in dict', budget).userinfo,
  });
}

export const urls: FunctionFamily = {
  urlParse: fixed([STRING], ([text], { budget }) => {
    const url = parse(text, 'unable to parse url', budget);
    return Dict.of(Object.entries({ ...url, userinfo: url.userinfo ?? '', hostname: hostnameOf(url) }));
  }),
  urlJoin: fixed([DICT], ([parts], { budget }) => join(parts, budget)),
};
