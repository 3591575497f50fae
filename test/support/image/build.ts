import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { projectPath } from '../../../src/api/project-path.js';
import { launch } from '../../../src/sandbox/launch.js';

const settingsSchema = z.object({
  config: z.object({
    Entrypoint: z.array(z.string()),
    Env: z.array(z.string()),
    User: z.string(),
    WorkingDir: z.string(),
  }),
});

export type Image = z.infer<typeof settingsSchema>['config'] & {
  /** The folder that holds its root file system. */
  readonly root: string;
};

/** Builds the Dockerfile into a new folder, as `npm run image` does. */
export async function buildImage(folder: string, env: NodeJS.ProcessEnv): Promise<Image> {
  const build = launch(process.execPath, [projectPath('scripts/image.js'), folder], env);
  if ((await build.exit).code !== 0) throw new Error(build.logs());
  const { config } = settingsSchema.parse(JSON.parse(readFileSync(join(folder, 'config.json'), 'utf8')));
  return { ...config, root: join(folder, 'root') };
}
