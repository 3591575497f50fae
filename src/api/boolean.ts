const TRUE_WORDS: readonly (string | undefined)[] = ['1', 't', 'T', 'true', 'True', 'TRUE'];

/** The spellings that Go programs take for true, in flags, annotations and templates alike. */
export function spellsTrue(text: string | undefined): boolean {
  return TRUE_WORDS.includes(text);
}
