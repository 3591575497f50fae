import type { Dispatcher } from 'undici';
import { asError } from '../api/errors.js';

/** For one answer, or one event of a watch. A server stores objects of 1.5 MiB by default. */
export const MAX_ANSWER_BYTES = 16 * 2 ** 20;

type Head = Pick<Dispatcher.ResponseData, 'statusCode' | 'headers'>;

/** An answer that is not a success always comes as text. */
type Answer<T> = Head &
  ({ readonly isOk: true; readonly body: T } | { readonly isOk: false; readonly body: string });

/** Sends one request once. It rejects with the signal's reason, or with undici's error. */
export type Exchange<T> = (
  dispatcher: Dispatcher,
  options: Dispatcher.DispatchOptions,
  signal: AbortSignal | undefined,
) => Promise<Answer<T>>;

const isOk = (statusCode: number): boolean => statusCode < 300;

/** Undici's `request` would make a stream for each answer, which is a good part of what a small request costs. */
export const exchangeText: Exchange<string> = (dispatcher, options, signal) =>
  new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let head: Head = { statusCode: 0, headers: {} };
    let controller: Dispatcher.DispatchController | undefined;
    const abort = (): void => controller?.abort(asError(signal?.reason));
    signal?.addEventListener('abort', abort);
    dispatcher.dispatch(options, {
      onRequestStart(started) {
        controller = started;
        if (signal?.aborted) abort();
      },
      onResponseStart(_, statusCode, headers) {
        head = { statusCode, headers };
      },
      onResponseData(_, chunk) {
        chunks.push(chunk);
      },
      onResponseEnd() {
        signal?.removeEventListener('abort', abort);
        resolve({ isOk: isOk(head.statusCode), body: Buffer.concat(chunks).toString(), ...head });
      },
      onResponseError(_, error) {
        signal?.removeEventListener('abort', abort);
        reject(error);
      },
    });
  });

/** Resolves once the server has accepted the request. */
export const exchangeStream: Exchange<AsyncIterable<Buffer>> = async (dispatcher, options, signal) => {
  const { statusCode, headers, body } = await dispatcher.request({ ...options, signal });
  return isOk(statusCode)
    ? { statusCode, headers, isOk: true, body }
    : { statusCode, headers, isOk: false, body: await startOf(body) };
};

/** The pool for watches sets no limit on an answer, and a refusal comes through it too. */
async function startOf(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    if ((length += chunk.length) > MAX_ANSWER_BYTES) break;
  }
  return Buffer.concat(chunks).toString();
}
