import { execFile } from 'node:child_process';
import { codeOf, UserError } from '../../../../api/errors.js';
import { LIMITS } from '../manifest.js';

/** Both let a repository run programs, so both are off unless the user asks. */
export interface BuildOptions {
  readonly enableAlphaPlugins?: boolean;
  readonly enableHelm?: boolean;
}

export type Build =
  | { readonly kind: 'built'; readonly output: Buffer }
  | { readonly kind: 'too-large' }
  /** `stderr` may quote a Secret. `command` is what ran, without the folder. */
  | { readonly kind: 'failed'; readonly stderr: string; readonly command: string };

const BUILDERS = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
] as const;

/** Resolves to `undefined` if the program is not installed. */
function run(program: string, args: readonly string[], folder: string): Promise<Build | undefined> {
  return new Promise((resolve, reject) => {
    const options = { encoding: 'buffer', maxBuffer: LIMITS.fileBytes } as const;
    const child = execFile(program, [...args, folder], options, (error, output, stderr) => {
      const code = codeOf(error);
      if (!error) resolve({ kind: 'built', output });
      else if (code === 'ENOENT') resolve(undefined);
      else if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') resolve({ kind: 'too-large' });
      else if (code) reject(new UserError(`Cannot run ${program} (${code}).`));
      else resolve({ kind: 'failed', stderr: stderr.toString(), command: [program, ...args].join(' ') });
    });
    child.stdin?.end();
  });
}

/** Builds with the first of `kustomize` and `kubectl` on the PATH. The folder's path must be absolute. */
export async function runKustomize(folder: string, options: BuildOptions): Promise<Build> {
  const flags = [
    ...(options.enableAlphaPlugins ? ['--enable-alpha-plugins'] : []),
    ...(options.enableHelm ? ['--enable-helm'] : []),
  ];
  for (const [program, verb] of BUILDERS) {
    const build = await run(program, [verb, ...flags], folder);
    if (build) return build;
  }
  throw new UserError('-k needs kustomize or kubectl, and neither is on the PATH.');
}
