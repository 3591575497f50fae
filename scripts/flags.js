// Writes docs/flags.md from the built program.
import { writeFileSync } from 'node:fs';
import { createProgram } from '../dist/cli/main.js';
import { flagsPage, PAGE } from './flags-page.js';

writeFileSync(PAGE, await flagsPage(createProgram([])));
