import { paint, table } from '../../runtime/terminal-text.js';

export type Row = Readonly<Record<string, string>>;

const INDENT = '   ';

function write(line = ''): void {
  process.stdout.write(`${line}\n`);
}

/** Lays out the demo. Colour is only for a terminal, and never the only carrier of a fact. */
export class Printer {
  #steps = 0;

  step(title: string): void {
    this.heading(`${++this.#steps}. ${title}`);
  }

  heading(title: string): void {
    write(`\n${paint('bold', title)}`);
  }

  say(text: string): void {
    write(INDENT + text);
  }

  command(line: string): void {
    this.say(paint('cyan', `$ ${line}`));
  }

  /** States something that the demo has just checked. */
  confirm(text: string): void {
    this.say(`${paint('green', '✓')} ${text}`);
  }

  /** One row for each record, under the keys of the first. Marks the values that differ from those in `before`. */
  records(records: readonly Row[], before = records): void {
    const headers = Object.keys(records[0] ?? {}).map((column) => paint('dim', column.toUpperCase()));
    const cells = records.map((record, index) =>
      Object.entries(record).map(([column, text]) => ({ text, changed: text !== before[index]?.[column] })),
    );
    const rows = cells.map((row) =>
      row.map(({ text, changed }) => (changed ? paint('yellow', `${text} *`) : text)),
    );
    write();
    for (const line of table([headers, ...rows]).split('\n')) this.say(line);
    if (cells.flat().some(({ changed }) => changed)) this.say(paint('dim', '* changed'));
    write();
  }
}
