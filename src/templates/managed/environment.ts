import type { JsonObject } from '../../api/json.js';
import type { RenderEnvironment } from '../environment.js';

/** The object that a definition is being rendered for. A part that is absent is not available to templates. */
export interface TargetObject {
  readonly namespace?: string;
  readonly name?: string;
  /** Present with `name`: the live object, or an empty one. */
  readonly object?: JsonObject;
}

/** All that a `{{ }}` template on a member cluster can reach. */
export interface ManagedEnvironment extends Pick<
  RenderEnvironment,
  'lookups' | 'now' | 'randomBytes' | 'schedule' | 'onCost'
> {
  readonly target?: TargetObject;
}

export type ManagedResult<T> =
  | {
      readonly kind: 'rendered';
      readonly value: T;
      /** Every spelling of what it read from Secrets or decrypted. With any, the result is sensitive. */
      readonly secrets: readonly string[];
    }
  /** `skipObject` was called. */
  | { readonly kind: 'skipped' }
  /** An error in the template, or a refusal. The message holds no secret value. */
  | { readonly kind: 'failed'; readonly message: string }
  /** The member did not answer, which says nothing about the template. */
  | { readonly kind: 'transient'; readonly message: string };

/** Decrypted and parsed once, and rendered for any number of targets. */
export interface ManagedTemplate<T> {
  render(environment: ManagedEnvironment): Promise<ManagedResult<T>>;
}

/** Without it, markers are ordinary text. */
export interface Decryption {
  readonly iv: Uint8Array;
  /** The current key, then the previous. */
  readonly keys: readonly Uint8Array[];
}
