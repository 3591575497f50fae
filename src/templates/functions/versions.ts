import { parseConstraint, satisfies } from '../semver/constraint.js';
import { VersionValue } from '../semver/version-value.js';
import { parseVersion } from '../semver/version.js';
import { fixed, STRING, type FunctionFamily } from './signature.js';

const STEPS_PER_BYTE = 4;

export const versions: FunctionFamily = {
  semver: fixed([STRING], ([text], { budget }) => {
    budget.step(text.length * STEPS_PER_BYTE);
    return new VersionValue(parseVersion(text), text, budget);
  }),
  semverCompare: fixed([STRING, STRING], ([constraintText, versionText], { budget }) => {
    const length = constraintText.length + versionText.length;
    budget.step(length * STEPS_PER_BYTE);
    budget.read(length * constraintText.length * STEPS_PER_BYTE);
    const constraint = parseConstraint(constraintText);
    return satisfies(parseVersion(versionText), constraint);
  }),
};
