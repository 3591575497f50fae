import { z } from 'zod';
import { selectorFrom, selectorSpecSchema } from './selector-spec.js';
import { conditionsOf, type Condition } from './conditions.js';
import { messageOf } from './errors.js';
import { stringAt, type JsonObject } from './json.js';
import { metadataOf, parseWith, versionOf, type ObjectVersion, type StringMap } from './object.js';
import { annotationManagersOf } from './rollout-signature.js';
import {
  readRolloutStatus,
  ROLLOUT_ANNOTATIONS,
  type RolloutStatus,
  type WaveStatus,
} from './rollout-status.js';

const amountSchema = z.union([z.number().nonnegative(), z.string().regex(/^\d+%$/)]);
const selectorSchema = selectorSpecSchema.transform(selectorFrom).optional();

const waveSchema = z.object({
  name: z.string(),
  clusterSelector: selectorSchema,
  decisionGroup: z.string().optional(),
  maxConcurrency: amountSchema.optional(),
  minSuccessTime: z.string().optional(),
  approval: z.enum(['Automatic', 'Manual']).optional(),
});

const specSchema = z.object({
  waves: z.array(waveSchema).readonly().default([]),
  progressDeadline: z.string().optional(),
  failureDelay: z.string().optional(),
  maxFailures: amountSchema.default(0),
  paused: z.boolean().default(false),
  nonBlockingClusterSelector: selectorSchema,
  onTemplateError: z.enum(['Propagate', 'KeepLastGood']).default('Propagate'),
  maxRemovals: amountSchema.optional(),
  onFailure: z.enum(['Halt', 'Rollback']).default('Halt'),
});

/** A number of clusters, or a percentage such as `20%`. */
type Amount = z.infer<typeof amountSchema>;
export type Wave = Readonly<z.infer<typeof waveSchema>>;
export type RolloutSpec = Readonly<z.infer<typeof specSchema>> & {
  readonly targetRef: { readonly kind: string; readonly name: string };
};

export interface Rollout extends ObjectVersion {
  readonly generation: number;
  readonly createdAt: string;
  readonly annotations: StringMap;
  /** By key: the field manager of each annotation that approves or undoes something. */
  readonly annotationManagers?: StringMap;
  readonly spec: RolloutSpec;
  /** Why the spec cannot be used. Such a rollout holds every change and every removal. */
  readonly errorMessage: string | undefined;
  /** Why the status cannot be relied on. That holds everything too, until a retry or a new revision. */
  readonly statusError: string | undefined;
  readonly status: RolloutStatus;
  readonly conditions: readonly Condition[];
}

function readSpec({ spec }: JsonObject): { settings: z.infer<typeof specSchema>; errorMessage?: string } {
  try {
    return { settings: parseWith(specSchema, spec, 'the spec') };
  } catch (error) {
    return { settings: specSchema.parse({ paused: true, maxRemovals: 0 }), errorMessage: messageOf(error) };
  }
}

function readStatus(object: JsonObject): Pick<Rollout, 'status' | 'statusError'> {
  const { status, unreadable } = readRolloutStatus(object.status);
  if (unreadable.length === 0) return { status, statusError: undefined };
  const message = `This version cannot read a value in the status (${unreadable.join(', ')}), so everything is held until a retry or a new revision.`;
  return { status: { ...status, phase: 'Invalid', message }, statusError: message };
}

/** It does not throw for a bad spec: a rollout that was ignored would let everything through. */
export function parseRollout(object: JsonObject): Rollout {
  const { generation, annotations = {} } = metadataOf(object);
  const { settings, errorMessage } = readSpec(object);
  const target = (field: string): string => stringAt(object, 'spec', 'targetRef', field) ?? '';
  return {
    ...versionOf(object),
    generation,
    createdAt: stringAt(object, 'metadata', 'creationTimestamp') ?? '',
    annotations,
    annotationManagers: annotationManagersOf(object),
    spec: { ...settings, targetRef: { kind: target('kind'), name: target('name') } },
    errorMessage,
    ...readStatus(object),
    conditions: conditionsOf(object),
  };
}

/** Otherwise it has only brakes, and changes pass at once. */
export function isStaged({ spec, status }: Rollout): boolean {
  return (
    spec.waves.length > 0 || spec.paused || spec.onFailure === 'Rollback' || status.rollback !== undefined
  );
}

/** Whether the wave's annotation approves the revision in the rollout's status. */
export function isApproved(
  { annotations, status }: Pick<Rollout, 'annotations' | 'status'>,
  wave: string,
): boolean {
  return annotations[ROLLOUT_ANNOTATIONS.approveWave(wave)] === String(status.revision);
}

/** Whether the annotations ask for a retry that the status has yet to take into account. */
export function asksForRetry({ annotations, status }: Pick<Rollout, 'annotations' | 'status'>): boolean {
  const retry = annotations[ROLLOUT_ANNOTATIONS.retry];
  return retry !== undefined && retry !== status.retry;
}

/** What the annotations ask for the revision in the rollout's status. */
export function requestedUndo({
  annotations,
  status,
}: Pick<Rollout, 'annotations' | 'status'>): 'now' | 'staged' | undefined {
  const asks = (key: string): boolean => status.revision > 0 && annotations[key] === String(status.revision);
  if (asks(ROLLOUT_ANNOTATIONS.undoNow)) return 'now';
  return asks(ROLLOUT_ANNOTATIONS.undo) ? 'staged' : undefined;
}

/** For a manual wave. A status that does not say, such as one of an earlier release, is judged by its counts. */
export function owesApproval(wave: WaveStatus | undefined): boolean {
  if (wave?.approval) return wave.approval === 'Owed' || wave.approval === 'Due';
  return !wave || wave.clusters === 0 || wave.phase === 'AwaitingApproval';
}

/** A percentage is rounded down. */
export function countOf(amount: Amount, total: number): number {
  return typeof amount === 'number' ? amount : Math.floor((Number.parseInt(amount, 10) * total) / 100);
}
