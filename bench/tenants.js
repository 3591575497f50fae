import { Command } from 'commander';
import { Teardown } from '../dist/runtime/teardown.js';
import { count, progress, result } from './history/report.js';
import { INPUTS } from './tenants/inputs.js';
import { measure, withOperator } from './tenants/measure.js';
import { Stage } from './tenants/stage.js';

const TARGET = { megabytes: 400, stallMs: 250, editSeconds: 2 };

const program = new Command('bench:tenants')
  .description("Measures what each of one tenant's worst inputs costs the operator and another tenant.")
  .option('--only <text>', 'only the inputs whose name has this text', '')
  .parse();
const inputs = INPUTS.filter(({ name }) => name.includes(program.opts().only));
if (inputs.length === 0) program.error('error: no input has that text in its name');

// On Ctrl-C, the sandbox's exit hooks end its processes and remove its files.
const teardown = new Teardown();
try {
  progress('starting a hub and a member');
  const stage = await Stage.start(teardown);
  await withOperator(stage, () => stage.joinMember());
  console.log(
    `Targets: ${TARGET.megabytes} MB, a stall of ${TARGET.stallMs} ms, an edit in ${TARGET.editSeconds} s.`,
  );
  for (const input of inputs) {
    await measure(stage, input).then(
      (cost) =>
        result(
          `${count(cost.megabytes)} MB, stall ${count(cost.stallMs)} ms, edit ${cost.editSeconds.toFixed(2)} s: ${input.name}`,
          Object.entries(TARGET).every(([figure, most]) => cost[figure] <= most),
        ),
      (error) => result(`${input.name}: ${error.message}`, false),
    );
  }
} finally {
  await teardown.run();
}
