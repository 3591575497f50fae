import type { HistoryBackend } from '../history/backend.js';
import type { HubContext } from '../hub/hub-context.js';
import type { HoldView } from '../replicated-policy/held-replicas.js';
import type { TlsPolicy } from '../runtime/http/tls-policy.js';
import type { TemplateOptions } from '../templates/environment.js';

export interface DashboardSetting {
  /** Its client only says where the hub is. The operator's credentials are never used. */
  readonly hub: HubContext;
  readonly history: HistoryBackend;
  readonly templates: TemplateOptions;
  readonly tlsPolicy: TlsPolicy;
  /** Where this has no answer, a hold is inferred from the caches. */
  readonly holds?: HoldView;
}
