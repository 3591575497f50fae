import {
  isJsonArray,
  isJsonObject,
  objectAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { hasStatus } from '../../../kube/errors.js';
import { refusalOf } from './inspect.js';
import type { EvaluationRun } from './run.js';
import { forCreation } from './server-fields.js';
import type { EntryTarget } from './targets.js';
import { isCoreKind } from './wanted-object.js';

function listAt(value: Json | undefined, key: string): readonly Json[] {
  const list = valueAt(value, key);
  return isJsonArray(list) ? list : [];
}

/** The addresses and node ports that a Service holds or asks for. */
function allocationsOf({ spec }: JsonObject): Set<Json | undefined> {
  const all = [
    valueAt(spec, 'clusterIP'),
    ...listAt(spec, 'clusterIPs'),
    ...listAt(spec, 'ports').map((port) => valueAt(port, 'nodePort')),
    valueAt(spec, 'healthCheckNodePort'),
  ];
  return new Set(all.filter((one) => one && one !== 'None'));
}

/** The Service without the addresses and node ports that the old one holds, and that its deletion frees. */
function withoutAllocations(service: JsonObject, old: JsonObject): JsonObject {
  const spec = objectAt(service, 'spec') ?? {};
  const held = allocationsOf(old);
  const unlessHeld = (value: Json | undefined): Json | undefined => (held.has(value) ? undefined : value);
  // A node port that is stated twice for one protocol stays, so that the server still refuses it.
  const freed = new Set<string>();
  const ports = listAt(spec, 'ports').map((port) => {
    if (!isJsonObject(port) || typeof port.nodePort !== 'number') return port;
    const use = JSON.stringify([port.nodePort, port.protocol || 'TCP']);
    if (freed.has(use)) return port;
    freed.add(use);
    return { ...port, nodePort: unlessHeld(port.nodePort) };
  });
  const addresses = [spec.clusterIP, ...listAt(spec, 'clusterIPs')].filter(Boolean);
  const free = addresses.every((address) => held.has(address)) && {
    clusterIP: undefined,
    clusterIPs: undefined,
  };
  const healthCheckNodePort = unlessHeld(spec.healthCheckNodePort);
  return { ...service, spec: { ...spec, ports, healthCheckNodePort, ...free } };
}

function isNameTaken(error: unknown): boolean {
  return hasStatus(error, 409) && error.reason === 'AlreadyExists';
}

/**
 * Why the server would refuse to create the definition in place of the old object, if it would. The server looks
 * at the name last, so `AlreadyExists` shows that validation, admission and quotas all let the object pass. A
 * full quota stays a refusal: nothing shows that the old object's share would be enough, or would still be free.
 */
export async function creationRefusal(
  run: EvaluationRun,
  target: EntryTarget,
  old: JsonObject,
): Promise<string | undefined> {
  const attempt = async (object: JsonObject, mayRetry: boolean): Promise<string | undefined> => {
    try {
      await run.evaluation.member.create(target.resource, object, { dryRun: true });
      return undefined;
    } catch (error) {
      // Allocation comes before validation, so this answer says nothing about the rest of the Service.
      if (mayRetry && hasStatus(error, 422, 500) && error.message.includes('already allocated'))
        return attempt(withoutAllocations(object, old), false);
      return isNameTaken(error) ? undefined : refusalOf(target, error);
    }
  };
  return attempt(forCreation(target.definition), isCoreKind(old, 'Service'));
}

/**
 * Why a Service cannot have the new address or node port that it asks for, if it cannot. A dry run notices neither
 * an address that is taken nor a port that is out of range. So this is a real create, which allocates them, fails
 * on the old object's name and frees them again. The target must be a confirmed one.
 */
export async function allocationRefusal(
  run: EvaluationRun,
  target: EntryTarget,
  old: JsonObject,
): Promise<string | undefined> {
  if (!isCoreKind(old, 'Service')) return undefined;
  const service = withoutAllocations(forCreation(target.definition), old);
  if (allocationsOf(service).size === 0) return undefined;
  try {
    const created = await run.evaluation.member.create(target.resource, service);
    // Someone deleted the old object meanwhile, so this is its successor.
    run.ledger.noteRecreating(target, old);
    run.ledger.noteCreated(target, created);
    return undefined;
  } catch (error) {
    return isNameTaken(error) ? undefined : refusalOf(target, error);
  }
}
