import { stringAt, type JsonObject } from '../../api/json.js';
import type { Note } from '../../inspect/wrap/notes.js';
import type { Wrapped } from '../../inspect/wrap/wrap.js';
import { someOf } from '../words.js';

const LEADS: Readonly<Record<Note['topic'], string>> = {
  hooks: 'Hooks and tests are left out, since a policy cannot run them at their moment',
  repeated: 'These are in the input more than once, and are wrapped once',
  exported: 'The status and the fields that a server fills in are left out of',
  nulls: 'Null fields are left out, or are empty strings in labels, annotations and data, in',
  defaultNamespace: 'These name no namespace and go to "default", unless you give --target-namespace',
  absentNamespaces: 'These namespaces are not in the input, so the clusters must have them',
  mergedArguments:
    'If you later change a command or its arguments, the old ones stay beside the new, unless you give --compliance-type mustonlyhave',
  serverSide: 'Apply the output with kubectl apply --server-side, because of the size of',
  policies: 'The objects are in these policies',
};

interface Destination {
  readonly isTerminal: boolean;
  readonly wantsHubSecrets: boolean;
}

interface Output {
  readonly documents: readonly JsonObject[];
  /** They are not escaped. */
  readonly notes: readonly string[];
}

/** A terminal gets no hub Secret at all. A masked one could be copied and applied, and would overwrite the real values. */
export function outputOf({ hubSecrets, objects, notes }: Wrapped, destination: Destination): Output {
  const told = notes.map(({ topic, names }) => `${LEADS[topic]}: ${someOf(names)}`);
  if (hubSecrets.length === 0) return { documents: objects, notes: told };
  const names = someOf(hubSecrets.map((secret) => stringAt(secret, 'metadata', 'name') ?? ''));
  if (destination.wantsHubSecrets && !destination.isTerminal) {
    const warning = `The output holds secret values, so apply it and do not commit it. They are in the hub Secrets ${names}`;
    return { documents: [...hubSecrets, ...objects], notes: [...told, warning] };
  }
  const lead = destination.wantsHubSecrets
    ? 'Secret values are not shown on a terminal, so pipe the output to kubectl apply -f -. These hub Secrets are left out'
    : 'The policies need these hub Secrets, which are left out';
  return { documents: objects, notes: [...told, `${lead}: ${names}`] };
}
