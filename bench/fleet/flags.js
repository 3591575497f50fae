import { InvalidArgumentError } from 'commander';
import { parsePositiveInteger } from '../../dist/cli/flag-values.js';
import { FLOORS } from './floor.js';
import { PHASE_IDS } from './phases.js';
import { POLICY_KINDS } from './workload.js';

/** Gives the choices in running order. The first is always among them, since the others need it. */
function parseChoices(text, all) {
  const ids = text.split(',');
  if (!ids.every((id) => all.includes(id))) throw new InvalidArgumentError(`Choose from ${all.join(',')}.`);
  return all.filter((id, index) => index === 0 || ids.includes(id));
}

export const parsePhases = (text) => parseChoices(text, PHASE_IDS);
export const parseFloors = (text) => parseChoices(text, Object.keys(FLOORS));

export function parsePolicies(text) {
  const policies = parsePositiveInteger(text);
  if (policies < POLICY_KINDS)
    throw new InvalidArgumentError(`Use at least ${POLICY_KINDS}, one for each kind of policy.`);
  return policies;
}
