import { LRUCache } from 'lru-cache';
import { encodeJson } from '../../api/json-codec.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import { definitionsOf, disablesTemplates } from '../../api/policy.js';
import { isConfigurationPolicy } from '../lint/configuration-policy.js';
import { spellPath } from '../lint/finding.js';
import { checkDeliveredTemplates } from '../lint/templates/member.js';

const REMEMBERED_DEFINITIONS = 64;
const NOT_SHOWN = "the cause may quote a Secret's value, so it is not shown";

async function messagesOf(definition: JsonObject): Promise<string[]> {
  const problems = await checkDeliveredTemplates(definition);
  return problems.map(({ path, message }) => `${spellPath(path)}: ${message}`);
}

/** Finds the `{{ }}` templates in one root's replicas that a member would refuse. */
export class MemberCheck {
  /** Most clusters get the same definition, which is then parsed once. */
  readonly #known = new LRUCache<string, Promise<string[]>>({ max: REMEMBERED_DEFINITIONS });

  /** A message is shown only if the masked replica gives the same one, so none quotes what the mask hides. */
  async failuresOf(replica: JsonObject, masked: JsonObject): Promise<string[]> {
    const failures = new Set<string>();
    for (const [index, definition] of definitionsOf(replica).entries()) {
      if (!definition || !isConfigurationPolicy(definition) || disablesTemplates(definition)) continue;
      const messages = await this.#check(definition);
      if (messages.length === 0) continue;
      const shown = definitionsOf(masked)[index] ?? {};
      const harmless = await this.#check(shown);
      const name = stringAt(shown, 'metadata', 'name') ?? `template ${index}`;
      for (const message of messages)
        failures.add(`a member would fail on ${name}: ${harmless.includes(message) ? message : NOT_SHOWN}`);
    }
    return [...failures];
  }

  #check(definition: JsonObject): Promise<string[]> {
    const text = encodeJson(definition.spec ?? null);
    if (!text.includes('{{')) return Promise.resolve([]);
    const messages = this.#known.get(text) ?? messagesOf(definition);
    this.#known.set(text, messages);
    return messages;
  }
}
