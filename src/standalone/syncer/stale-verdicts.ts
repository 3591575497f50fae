import { messageOf } from '../../api/errors.js';
import type { TemplateDetail } from '../../api/replica-status.js';
import { POLICIES } from '../../api/resources.js';
import { writeStatus } from '../../hub/write-status.js';
import { sleep } from '../../runtime/clock.js';
import { isAborted } from '../../runtime/signals.js';
import type { Report } from '../providers/provider.js';
import type { SyncerContext } from './context.js';
import type { Replica } from './replica.js';
import { detailsByName, statusAfter } from './status.js';
import type { ReplicaTemplate } from './templates.js';

/** With the gap between looks, a Compliant lapses within 30 seconds. */
const UNCONFIRMED_MS = 24_000;
const LOOK_MS = 3000;

/**
 * Turns Compliant to Pending on the hub for each template that has long been waiting for a verdict, whatever the
 * cause. It runs beside the syncer's queue, since that may be what is stuck.
 */
export async function lapseVerdicts(context: SyncerContext, signal: AbortSignal): Promise<void> {
  const { clock, log } = context.options.runtime;
  for (;;) {
    await sleep(clock, LOOK_MS, signal);
    for (const replica of [...context.replicas.store.values()]) {
      if (isAborted(signal)) break;
      await lapseIn(replica, context, signal).catch((error: unknown) => {
        log.debug({ policy: replica.name, error: messageOf(error) }, 'Cannot withdraw a verdict');
      });
    }
    if (signal.aborted) return;
  }
}

async function lapseIn(replica: Replica, context: SyncerContext, signal: AbortSignal): Promise<void> {
  const { options, replicas } = context;
  const details = detailsByName(replica.status);
  const updates = replica.templates.map((template) => ({
    template: template.name,
    reports: lapsesOf(replica, template, details.get(template.name), context),
    isRevised: false,
  }));
  if (updates.every(({ reports }) => reports.length === 0)) return;
  const status = statusAfter(replica.status, replica.name, updates, options.runtime.clock.now());
  await writeStatus({ client: options.hub, resource: POLICIES, informer: replicas, signal }, replica, status);
}

function lapsesOf(
  { name, status }: Replica,
  template: ReplicaTemplate,
  detail: TemplateDetail | undefined,
  { options, templateStates }: SyncerContext,
): Report[] {
  const now = options.runtime.clock.monotonic();
  const templateState = templateStates.of(name, template.name);
  // A template that has yet to report leaves the overall verdict as it was.
  const shown = detail?.compliant ?? status.compliant;
  if (shown !== 'Compliant' || templateState.isCompliantAt(now, template)) {
    templateState.unconfirmedSince = undefined;
    return [];
  }
  if (now - (templateState.unconfirmedSince ??= now) < UNCONFIRMED_MS) return [];
  const cause = templateState.failure === undefined ? '' : `: ${templateState.failure}`;
  return [
    {
      compliance: 'Pending',
      message: `The template has no current verdict, so its compliance is unknown${cause}`,
    },
  ];
}
