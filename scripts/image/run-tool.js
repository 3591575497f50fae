import { basename } from 'node:path';
import { UserError } from '../../dist/api/errors.js';
import { lastLines, launch } from '../../dist/sandbox/launch.js';
import { findExecutable, pathFolders } from '../../dist/sandbox/tools/executables.js';

/** Runs a program from the PATH to its end. A failure gives the end of its output. */
export async function runTool(name, args, env = process.env) {
  const program = findExecutable(name, pathFolders(env));
  if (!program) throw new UserError(`${name} is not on the PATH. docs/image.md says what to install.`);
  const child = launch(program, args, env);
  if ((await child.exit).code !== 0) throw new UserError(`${basename(program)} failed:\n${lastLines(child)}`);
}
