import { UserError } from '../../api/errors.js';
import { projectPath } from '../../api/project-path.js';
import type { Hub } from '../hub.js';
import { lastLines, launch, toFlags } from '../launch.js';

/** Runs the built `cluster join` as a user would, with any further `flags`. */
export async function runJoin(
  hub: Hub,
  name: string,
  member: Hub,
  flags: readonly string[] = [],
): Promise<void> {
  const places = toFlags({
    kubeconfig: hub.kubeconfigPath,
    'member-kubeconfig': member.kubeconfigPath,
  });
  const command = [projectPath('bin/policy-propagator.js'), 'cluster', 'join', name, ...places, ...flags];
  const join = launch(process.execPath, command);
  const { code } = await join.exit;
  if (code !== 0) throw new UserError(`Joining ${name} failed:\n${lastLines(join)}`);
}
