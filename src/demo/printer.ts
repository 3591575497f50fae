import { styleText } from 'node:util';

export interface Output {
  readonly isTTY?: boolean;
  hasColors?(): boolean;
  write(text: string): unknown;
}

export interface Cell {
  readonly text: string;
  readonly changed?: boolean;
}

export type Row = Readonly<Record<string, string>>;

type Style = 'bold' | 'dim' | 'cyan' | 'green' | 'yellow';

const INDENT = '   ';

/** Lays out the demo. Colour is only for a terminal, and never the only carrier of a fact. */
export class Printer {
  readonly #output: Output;
  readonly #colour: boolean;
  #steps = 0;

  constructor(output: Output) {
    this.#output = output;
    this.#colour = output.isTTY === true && output.hasColors?.() === true;
  }

  step(title: string): void {
    this.heading(`${++this.#steps}. ${title}`);
  }

  heading(title: string): void {
    this.#output.write(`\n${this.#styled('bold', title)}\n`);
  }

  say(text: string): void {
    this.#output.write(`${INDENT}${text}\n`);
  }

  command(line: string): void {
    this.say(this.#styled('cyan', `$ ${line}`));
  }

  /** States something that the demo has just checked. */
  confirm(text: string): void {
    this.say(`${this.#styled('green', '✓')} ${text}`);
  }

  table(headers: readonly string[], rows: readonly (readonly Cell[])[]): void {
    const textOf = (cell?: Cell): string => `${cell?.text ?? ''}${cell?.changed ? ' *' : ''}`;
    const widths = headers.map((header, column) =>
      Math.max(header.length, ...rows.map((row) => textOf(row[column]).length)),
    );
    const pad = (text: string, column: number): string =>
      column === headers.length - 1 ? text : text.padEnd((widths[column] ?? 0) + 3);
    const format = (cell: Cell, column: number): string =>
      cell.changed ? this.#styled('yellow', pad(textOf(cell), column)) : pad(cell.text, column);

    this.#output.write('\n');
    this.say(this.#styled('dim', headers.map(pad).join('')));
    for (const row of rows) this.say(row.map(format).join(''));
    if (rows.flat().some((cell) => cell.changed)) this.say(this.#styled('dim', '* changed'));
    this.#output.write('\n');
  }

  /** One row for each record, under the keys of the first. Marks the values that differ from those in `before`. */
  records(records: readonly Row[], before = records): void {
    this.table(
      Object.keys(records[0] ?? {}).map((column) => column.toUpperCase()),
      records.map((record, index) =>
        Object.entries(record).map(([column, text]) => ({ text, changed: text !== before[index]?.[column] })),
      ),
    );
  }

  #styled(style: Style, text: string): string {
    return this.#colour ? styleText(style, text, { validateStream: false }) : text;
  }
}
