import { leftoverPhrases } from '../../api/leftovers.js';
import type { RolloutStatus } from '../../api/rollout-status.js';
import { plainText } from '../terminal.js';

export function leftoversText({ phase, leftovers }: RolloutStatus): string {
  if (!leftovers) return '';
  const lead =
    phase === 'RolledBack'
      ? 'The rollback leaves these on the clusters that got the revision.'
      : 'A revert or an undo would leave these on the clusters that got the revision.';
  const advice =
    'Some may have been there before, so check each. Remove the rest by hand, or with mustonlyhave or mustnothave:';
  return [`${lead} ${advice}`, ...leftoverPhrases(leftovers).map((phrase) => `  ${plainText(phrase)}`)].join(
    '\n',
  );
}
