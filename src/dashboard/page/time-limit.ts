/** It bounds each wait and not the whole, so a large answer may take as long as it keeps arriving. */
const WAIT_MS = 30_000;

/**
 * A `fetch` that gives up when the headers, or the next part of the body, are overdue. It and the body fail with
 * messages that are for the viewer.
 */
export async function fetchInTime(url: string, init: RequestInit): Promise<Response> {
  const overdue = new AbortController();
  const inTime = async <T>(step: Promise<T>, failure: string): Promise<T> => {
    const timer = setTimeout(() => overdue.abort(), WAIT_MS);
    try {
      return await step;
    } catch (cause) {
      throw new Error(overdue.signal.aborted ? 'The operator did not answer in time.' : failure, { cause });
    } finally {
      clearTimeout(timer);
    }
  };
  const signal = init.signal ? AbortSignal.any([init.signal, overdue.signal]) : overdue.signal;
  const response = await inTime(fetch(url, { ...init, signal }), 'The operator cannot be reached.');
  if (response.body === null || response.status === 204) return response;
  const reader = response.body.getReader();
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const chunk = await inTime(reader.read(), 'The connection was lost.');
      if (chunk.done) controller.close();
      else controller.enqueue(chunk.value);
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return new Response(body, response);
}
