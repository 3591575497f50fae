import { POLICIES } from '../api/resources.js';
import type { EventRecorder, RecordedEvent } from '../runtime/event-recorder.js';

export function recordOnRoot(
  events: EventRecorder,
  root: RecordedEvent['regarding'],
  type: RecordedEvent['type'],
  note: string,
  reason = 'PolicyPropagation',
): void {
  events.record({ resource: POLICIES, regarding: root, controller: 'policy-propagator', type, reason, note });
}

export function recordLimit(events: EventRecorder, root: RecordedEvent['regarding'], note: string): void {
  recordOnRoot(events, root, 'Warning', note, 'PolicyLimitExceeded');
}
