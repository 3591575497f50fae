import { objectAt, stringAt, type JsonObject } from '../../api/json.js';
import type { ReadPart } from '../environment.js';
import { encodeJson } from '../go/format/json.js';
import { toBytes, toText, type Bytes } from '../go/values/bytes.js';
import { importObject } from '../go/values/import-json.js';
import { Dict } from '../go/values/value.js';
import { readHub } from '../hub-reader.js';
import { TemplateError } from '../template-error.js';
import { fixed, STRING, type CallContext, type FunctionFamily, type TemplateFunction } from './signature.js';

/** A kind that keeps strings under `data`. */
interface DataKind {
  readonly kind: 'ConfigMap' | 'Secret';
  readonly resource: string;
  readonly failure: string;
  readonly encrypts: boolean;
}

const CONFIG_MAP: DataKind = {
  kind: 'ConfigMap',
  resource: 'configmaps',
  failure: 'failed getting the ConfigMap',
  encrypts: false,
};

const SECRET: DataKind = {
  kind: 'Secret',
  resource: 'secrets',
  failure: 'failed to get the secret',
  encrypts: true,
};

/** Only a confined template has a default namespace. */
function isComplete(namespace: Bytes, name: Bytes, { environment }: CallContext): boolean {
  return name !== '' && (namespace !== '' || environment.scope === 'confined');
}

function readData(
  { kind, resource, failure }: DataKind,
  namespace: Bytes,
  name: Bytes,
  part: ReadPart,
  context: CallContext,
): JsonObject | undefined {
  const prefix = `${failure} ${name} from ${namespace}: `;
  const query = { apiVersion: 'v1', kind, namespace: toText(namespace), name: toText(name), selector: '' };
  const [object] = readHub(query, part, context, prefix);
  if (object === undefined) throw new TemplateError(`${prefix}${resource} "${name}" not found`);
  return objectAt(object, 'data');
}

function keyReader(source: DataKind): TemplateFunction {
  const declaration = fixed([STRING, STRING, STRING], ([namespace, name, rawKey], context) => {
    if (!isComplete(namespace, name, context) || rawKey === '') {
      throw new TemplateError('the input is invalid: namespace, name, and key must be specified');
    }
    const key = toText(rawKey);
    const text = stringAt(readData(source, namespace, name, { kind: 'dataKey', key }, context), key) ?? '';
    context.budget.text(text.length);
    return source.encrypts ? context.secrets.seal(toBytes(text)) : toBytes(text);
  });
  return { ...declaration, encrypts: source.encrypts };
}

function copyData(source: DataKind, namespace: Bytes, name: Bytes, context: CallContext): Dict {
  if (!isComplete(namespace, name, context)) {
    throw new TemplateError('the input is invalid: namespace and name must be specified');
  }
  const data = readData(source, namespace, name, { kind: 'whole' }, context);
  if (data === undefined) return context.typing === 'go' ? Dict.nil() : Dict.of();
  const copy = importObject(data, { budget: context.budget });
  if (!source.encrypts) return copy;
  for (const [key, value] of copy.entries(context.budget)) {
    copy.set(key, typeof value === 'string' ? context.secrets.seal(value) : '');
  }
  return copy;
}

/** JSON text in `{{hub`, whose YAML pass makes a map of it, and the map itself in `<<hub`. */
function dataCopier(source: DataKind): TemplateFunction {
  const asText = fixed([STRING, STRING], ([namespace, name], context) =>
    encodeJson(copyData(source, namespace, name, context), { escapeHtml: true }, context.budget),
  );
  const asMap = fixed([STRING, STRING], ([namespace, name], context) =>
    copyData(source, namespace, name, context),
  );
  return { ...asText, encrypts: source.encrypts, handlebars: { ...asMap, encrypts: source.encrypts } };
}

export const hubData: FunctionFamily = {
  fromConfigMap: keyReader(CONFIG_MAP),
  fromSecret: keyReader(SECRET),
  copyConfigMapData: dataCopier(CONFIG_MAP),
  copySecretData: dataCopier(SECRET),
};
