export interface LintFlags {
  readonly filename?: readonly string[];
  readonly recursive?: boolean;
  readonly namespace?: string;
  readonly output: 'text' | 'json' | 'sarif';
}
