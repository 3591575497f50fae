/** An answer other than success. Clients match its message, so the texts are fixed. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: Readonly<Record<string, string>> = {},
  ) {
    super(message);
  }

  get body(): string {
    return JSON.stringify({ message: this.message });
  }
}

const CHALLENGE = { 'www-authenticate': 'Bearer' };

/** Agents drop an event for good on 400, so no error that may pass has that status. */
export const REFUSALS = {
  badId: new Refusal(400, 'The provided compliance event ID is invalid'),
  badJson: new Refusal(400, 'Incorrectly formatted request body, must be valid JSON'),
  cutShort: new Refusal(400, 'Could not read request body'),
  noToken: new Refusal(401, 'The Authorization header is not set', CHALLENGE),
  unauthorized: new Refusal(401, 'Unauthorized', CHALLENGE),
  forbidden: new Refusal(403, 'Forbidden'),
  noSuchEvent: new Refusal(404, 'The requested compliance event was not found'),
  tooSlow: new Refusal(408, 'The request took too long to arrive'),
  duplicate: new Refusal(409, 'The compliance event already exists'),
  tooLarge: new Refusal(413, 'The request body is too large'),
  tooManyReports: new Refusal(429, 'Too many reports are running', { 'retry-after': '30' }),
  headersTooLarge: new Refusal(431, 'The request headers are too large'),
  noDatabase: new Refusal(500, 'The database is unavailable'),
  internal: new Refusal(500, 'Internal Error'),
} as const;

export function methodNotAllowed(allow: string): Refusal {
  return new Refusal(405, 'Method not allowed', { allow });
}
