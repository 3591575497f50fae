import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { flagsPage, PAGE } from '../../../scripts/flags-page.js';
import { createProgram } from '../../../src/cli/main.js';

it('has a flag reference that matches the program', async () => {
  expect(readFileSync(PAGE, 'utf8'), 'Run "npm run docs:flags".').toBe(await flagsPage(createProgram([])));
});
