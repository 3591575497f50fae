import type { Bytes } from './go/values/bytes.js';

/** A render cannot go on. Only `reason` may quote data, so it is the part that is redacted. */
export class TemplateError extends Error {
  constructor(
    readonly reason: Bytes,
    /** Where it happened, outermost first. Built from the template's source alone. */
    readonly trail: readonly string[] = [],
    /** The cause is outside the template, which may well work on a later try. */
    readonly transient = false,
  ) {
    super('the template failed');
  }
}

/** Never swallowed, even by the functions that turn a failure into an empty result. It quotes no data. */
export class LimitError extends TemplateError {}

/** For a `catch` clause: puts `place` at the head of a template error's trail, and lets others be. */
export function locate(error: unknown, place: string): unknown {
  if (!(error instanceof TemplateError)) return error;
  const Kind = error instanceof LimitError ? LimitError : TemplateError;
  return new Kind(error.reason, [place, ...error.trail], error.transient);
}
