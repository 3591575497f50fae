import type { TemplateOptions } from '../../templates/environment.js';
import { certificatePolicyProvider } from './certificate-policy/provider.js';
import { configurationPolicyProvider } from './configuration-policy/provider.js';
import type { Provider } from './provider.js';

/** Those that handle a kind of their own. The syncer passes every other kind through to the member. */
export function builtInProviders(templates: TemplateOptions): Provider[] {
  return [configurationPolicyProvider(templates), certificatePolicyProvider()];
}
