export interface Rules {
  /** Whether the live value may hold nothing more than is stated, and must keep an order that has a meaning. */
  readonly exact: boolean;
  /** Whether `false`, `0`, `null`, `[]` and `{}` match an absent field, for where no dry run can decide. */
  readonly zeroIsAbsent: boolean;
  /** Inside an item that nothing but its content identifies, `{}` is a choice, as in `hostPath: {}`. */
  readonly emptyMapCounts?: boolean;
  /**
   * Supposes that the server turns numbers into quantities, and drops zero values or also replaces them with
   * defaults. Such a match is only a guess, which a dry run must confirm.
   */
  readonly supposing?: 'dropped' | 'defaulted';
}

export const STRICT: Rules = { exact: false, zeroIsAbsent: false };
