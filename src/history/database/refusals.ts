import pg from 'pg';

/** A read-only transaction, a missing privilege and a full disk. */
const NO_WRITES_CODES = new Set(['25006', '42501', '53100']);

/** Something in the statement's own data is refused, so repeating it cannot help. */
export function isDataError(error: unknown): error is pg.DatabaseError {
  return error instanceof pg.DatabaseError && /^(22|54)/.test(error.code ?? '');
}

/** The server takes no writes from us, though it may well serve reads. */
export function refusesWrites(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return NO_WRITES_CODES.has(error.code ?? '');
  return error instanceof Error && refusesWrites(error.cause);
}
