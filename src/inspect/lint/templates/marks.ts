/** Quick tests that spare a file without templates the loading of the compiler. */
export function hasHubTemplate(text: string): boolean {
  return text.includes('{{hub') || (text.includes('<<hub') && text.includes('hub>>'));
}

export function hasTemplate(text: string): boolean {
  return text.includes('{{') || hasHubTemplate(text);
}
