import { messageOf } from '../../api/errors.js';
import type { TemplateDetail } from '../../api/replica-status.js';
import { POLICIES } from '../../api/resources.js';
import { writeStatus } from '../../hub/write-status.js';
import type { Timer } from '../../runtime/clock.js';
import type { Report } from '../providers/provider.js';
import type { SyncerContext } from './context.js';
import type { Replica } from './replica.js';
import { detailsByName, statusAfter } from './status.js';
import type { ReplicaTemplate } from './templates.js';

/** With the gap between looks, a Compliant lapses within 30 seconds. */
const UNCONFIRMED_MS = 24_000;
const LOOK_MS = 3000;
/** A thousand members take minutes to start. Past this, their verdicts lapse like any other. */
const LONGEST_LINE_MS = 300_000;

/**
 * Turns Compliant to Pending on the hub for each template that has long been waiting for a verdict, whatever the
 * cause. It runs beside the syncer's queue, since that may be what is stuck.
 */
export class StaleVerdicts {
  readonly #context: SyncerContext;
  readonly #abort = new AbortController();
  /** A syncer with nothing to do has no look ahead of it. */
  #next: { readonly at: number; readonly timer: Timer } | undefined;
  #looking: Promise<void> | undefined;
  /** Monotonic. */
  #standsUntil = -Infinity;

  constructor(context: SyncerContext) {
    this.#context = context;
  }

  /** Call it whenever a template may have become due or a replica has changed. The passing of time needs no call. */
  lookSoon(): void {
    this.#lookBy(0);
  }

  /**
   * Lets verdicts stand while the syncer waits in line to start, as they did while the operator was away. Withdrawing
   * a whole fleet's verdicts and giving them again would make the line several times as long.
   */
  async standDuring<T>(wait: Promise<T>): Promise<T> {
    this.#standsUntil = this.#context.options.runtime.clock.monotonic() + LONGEST_LINE_MS;
    this.#next?.timer.cancel();
    this.#next = undefined;
    this.lookSoon();
    try {
      return await wait;
    } finally {
      this.#standsUntil = -Infinity;
      this.lookSoon();
    }
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    this.#next?.timer.cancel();
    await this.#looking;
  }

  #lookBy(time: number): void {
    const { clock } = this.#context.options.runtime;
    const now = clock.monotonic();
    const at = Math.max(time, now + LOOK_MS, this.#standsUntil);
    if (this.#abort.signal.aborted || at >= (this.#next?.at ?? Infinity)) return;
    this.#next?.timer.cancel();
    const timer = clock.after(at - now, () => {
      this.#next = undefined;
      this.#looking ??= this.#look().finally(() => {
        this.#looking = undefined;
        this.#lookBy(firstDoubtIn(this.#context));
      });
    });
    this.#next = { at, timer };
  }

  async #look(): Promise<void> {
    const { options, replicas } = this.#context;
    const { signal } = this.#abort;
    for (const replica of [...replicas.store.values()]) {
      if (signal.aborted) return;
      await lapseIn(replica, this.#context, signal).catch((error: unknown) => {
        options.runtime.log.debug(
          { policy: replica.name, error: messageOf(error) },
          'Cannot withdraw a verdict',
        );
      });
    }
  }
}

/** The monotonic time from which some Compliant on the hub has no current verdict, if nothing else happens. */
function firstDoubtIn({ options, replicas, templateStates }: SyncerContext): number {
  const now = options.runtime.clock.monotonic();
  let first = Infinity;
  for (const { name, status, templates } of replicas.store.values()) {
    const details = detailsByName(status);
    for (const template of templates) {
      if ((details.get(template.name)?.compliant ?? status.compliant) !== 'Compliant') continue;
      const templateState = templateStates.peek(name, template.name);
      first = Math.min(first, templateState?.isCompliantAt(now, template) ? templateState.dueAt : now);
    }
  }
  return first;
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
