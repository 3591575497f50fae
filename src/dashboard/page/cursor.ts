export interface Position {
  readonly row: number;
  readonly column: number;
}

export interface Extent {
  readonly rows: number;
  readonly columns: number;
  /** Rows in view. */
  readonly page: number;
}

export function clamp({ row, column }: Position, extent: Extent): Position {
  const within = (value: number, size: number): number => Math.max(0, Math.min(value, size - 1));
  return { row: within(row, extent.rows), column: within(column, extent.columns) };
}

/** Where a key leads in an ARIA grid, if it is one that moves. `far` is Control or Command. */
export function move(from: Position, key: string, far: boolean, extent: Extent): Position | undefined {
  const { row, column } = from;
  const targets: Readonly<Record<string, Position>> = {
    ArrowUp: { row: row - 1, column },
    ArrowDown: { row: row + 1, column },
    ArrowLeft: { row, column: column - 1 },
    ArrowRight: { row, column: column + 1 },
    PageUp: { row: row - extent.page, column },
    PageDown: { row: row + extent.page, column },
    Home: { row: far ? 0 : row, column: 0 },
    End: { row: far ? extent.rows : row, column: extent.columns },
  };
  const target = targets[key];
  return target && clamp(target, extent);
}
