/** A word that begins with `=` is quoted too, because zsh would take it for the name of a program. */
const PLAIN_WORD = /^[\w@%+:,./-][\w@%+=:,./-]*$/;

/** A line that a POSIX shell splits into exactly these words, and in which it expands nothing. */
export function shellWords(words: readonly string[]): string {
  return words.map((word) => (PLAIN_WORD.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ');
}
