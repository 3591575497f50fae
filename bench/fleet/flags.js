import { InvalidArgumentError } from 'commander';
import { parsePositiveInteger } from '../../dist/cli/flag-values.js';
import { PHASE_IDS } from './phases.js';
import { POLICY_KINDS } from './workload.js';

/** Gives the phases in running order. The others need the fan-out's replicas, so it is always among them. */
export function parsePhases(text) {
  const ids = text.split(',');
  if (!ids.every((id) => PHASE_IDS.includes(id)))
    throw new InvalidArgumentError(`Choose from ${PHASE_IDS.join(',')}.`);
  return PHASE_IDS.filter((id) => id === 'fanOut' || ids.includes(id));
}

export function parsePolicies(text) {
  const policies = parsePositiveInteger(text);
  if (policies < POLICY_KINDS)
    throw new InvalidArgumentError(`Use at least ${POLICY_KINDS}, one for each kind of policy.`);
  return policies;
}
