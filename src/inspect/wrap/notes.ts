/** Something that was done to the input, or that the user has to see to. */
export interface Note {
  readonly topic:
    | 'hooks'
    | 'repeated'
    | 'exported'
    | 'nulls'
    | 'defaultNamespace'
    | 'absentNamespaces'
    | 'mergedArguments'
    | 'serverSide'
    | 'policies';
  /** What it is about. The names are not escaped. */
  readonly names: readonly string[];
}

/** No note if it would be about nothing. */
export function noteOn(topic: Note['topic'], names: readonly string[]): Note[] {
  return names.length > 0 ? [{ topic, names }] : [];
}
