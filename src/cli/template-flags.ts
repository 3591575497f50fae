import type { Option } from 'commander';
import type { TemplateOptions } from '../templates/environment.js';
import { booleanFlag, listFlag } from './flag-values.js';

export interface TemplateFlags {
  readonly templateFunctionDenylist: readonly string[];
  readonly legacySecretDetection: boolean;
  readonly allowTemplateDnsLookups: boolean;
}

/** The flags that change what a template gives. */
export function templateFlags(): Option[] {
  return [
    listFlag('template-function-denylist', 'template functions to refuse, separated by commas'),
    booleanFlag(
      'legacy-secret-detection',
      'decide from its text whether a {{hub definition is encrypted, as the Go propagator does',
      false,
    ),
    booleanFlag('allow-template-dns-lookups', 'let templates call getHostByName', false),
  ];
}

export function templateOptionsOf(flags: TemplateFlags): TemplateOptions {
  return {
    denylist: flags.templateFunctionDenylist,
    legacySecretDetection: flags.legacySecretDetection,
    allowDnsLookups: flags.allowTemplateDnsLookups,
  };
}
