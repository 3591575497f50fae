// The dashboard's page uses this too, so it must import nothing.

/** Byte order, for the ASCII that object names are made of. */
export function compareText(left: string, right: string): number {
  return left < right ? -1 : left > right ? 1 : 0;
}
