import { InvalidArgumentError } from 'commander';
import { parsePositiveInteger } from '../../dist/cli/flag-values.js';
import { POLICY_KINDS } from './workload.js';

export function parsePolicies(text) {
  const policies = parsePositiveInteger(text);
  if (policies < POLICY_KINDS)
    throw new InvalidArgumentError(`Use at least ${POLICY_KINDS}, one for each kind of policy.`);
  return policies;
}
