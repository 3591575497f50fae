import { mebibytes } from '../api/json-size.js';
import { stringAt, valueAt, type JsonObject } from '../api/json.js';

/** The API server answered, and the answer was no. */
export class ApiError extends Error {
  readonly code = 'ERR_KUBE_API';

  constructor(
    readonly status: number,
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }

  static fromStatus(status: JsonObject, httpStatus = 500): ApiError {
    const code = valueAt(status, 'code');
    return new ApiError(
      typeof code === 'number' ? code : httpStatus,
      stringAt(status, 'reason') ?? '',
      stringAt(status, 'message') ?? `the API server answered with status ${httpStatus}`,
    );
  }
}

/** The server answered with more than is taken. Like a refusal, that is a fact about the request. */
export class AnswerTooLargeError extends ApiError {
  constructor(what: string, maxBytes: number) {
    super(413, 'AnswerTooLarge', `${what} is larger than the limit of ${mebibytes(maxBytes)}`);
  }
}

/** No answer came. A write may have landed all the same. */
export class ConnectionError extends Error {
  readonly code = 'ERR_KUBE_CONNECTION';
}

export function hasStatus(error: unknown, ...statuses: readonly number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

export function isNotFound(error: unknown): boolean {
  return hasStatus(error, 404);
}

/** A stale `resourceVersion` or `uid`, or a name that is taken. */
export function isConflict(error: unknown): boolean {
  return hasStatus(error, 409);
}

export function isRefused(error: unknown): boolean {
  return hasStatus(error, 401, 403);
}

/** Resolves to `undefined` where the request fails with 404. */
export async function unlessNotFound<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}

/** Resolves to `undefined` where RBAC refuses the request. */
export async function unlessForbidden<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

/** The API server, its etcd client and etcd each have a limit on size, and only the first answers 413. */
export function isTooLarge(error: unknown): boolean {
  return (
    hasStatus(error, 413) ||
    (hasStatus(error, 500) && /etcdserver: request is too large|message larger than max/.test(error.message))
  );
}
