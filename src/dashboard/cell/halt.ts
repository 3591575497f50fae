import type { Rollout } from '../../api/rollout.js';
import type { CellFacts } from '../../inspect/explain/facts.js';
import { rollbackOn } from '../../inspect/explain/rollback.js';
import { rolloutCommand } from '../../inspect/rollout/next-steps.js';
import type { CellDetail } from './wire.js';

type Told = Pick<CellDetail, 'headline' | 'explanation' | 'nextStep'>;

/** The rollout that this cell's failure has halted, if the viewer may read it. */
export function rolloutHaltedBy(facts: CellFacts): Rollout | undefined {
  const { root, cluster, staging } = facts;
  if (typeof staging !== 'object' || rollbackOn(facts)) return undefined;
  const { phase, failures = [] } = staging.rollout.status;
  const failure = failures.find((one) => one.cluster === cluster && one.policy === root.name);
  const halts = failure?.reason === 'NonCompliant' || failure?.reason === 'DeadlineExceeded';
  return phase === 'Halted' && halts ? staging.rollout : undefined;
}

/** Says that the failure halted the rollout, and offers the undo before the cell's own commands. */
export function withHalt({ headline, explanation, nextStep }: Told, rollout: Rollout): Told {
  const sentence = `This failure halted the rollout ${rollout.name}.`;
  const revision = String(rollout.status.revision);
  const undo = {
    purpose: `Undo revision ${revision} on every cluster that has it`,
    line: rolloutCommand(rollout, 'undo', '--revision', revision),
  };
  // An explanation gives a cluster's failure as the last of its rollout's reasons.
  const failure = explanation.reasons.filter(({ topic }) => topic === 'rollout').at(-1);
  const reasons = explanation.reasons.map((reason) =>
    reason === failure
      ? {
          ...reason,
          effect: 'withholds' as const,
          text: `${reason.text} That halted the rollout, which keeps the change from the clusters that still wait.`,
        }
      : reason,
  );
  return {
    headline: { ...headline, summary: `${headline.summary} ${sentence}` },
    explanation: { ...explanation, reasons },
    nextStep: {
      text: `${sentence} Undo the change, or see to the failure. ${nextStep.commands.length > 0 ? nextStep.text : ''}`.trim(),
      commands: [undo, ...nextStep.commands.filter(({ line }) => line !== undo.line)],
    },
  };
}
