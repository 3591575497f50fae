import { Command } from 'commander';
import { expect, it } from 'vitest';
import { addAgentCommand } from '../../../src/cli/agent/command.js';

it('gives an agent no listener and no election unless it is asked to', () => {
  const program = new Command();
  addAgentCommand(program);
  expect(program.commands[0]?.opts()).toMatchObject({
    metricsBindAddress: false,
    healthProbeBindAddress: false,
    leaderElect: false,
  });
});
