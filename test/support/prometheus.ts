import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { z } from 'zod';
import { messageOf } from '../../src/api/errors.js';
import { projectPath } from '../../src/api/project-path.js';
import { launchUntilReady } from '../../src/sandbox/launch-until-ready.js';
import { launch, toFlags } from '../../src/sandbox/launch.js';
import { answersOk, freePort, LOOPBACK } from '../../src/sandbox/loopback.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { cacheFolder, fillCacheEntry } from '../../src/sandbox/tools/cache.js';
import { findExecutable, pathFolders } from '../../src/sandbox/tools/executables.js';

const run = promisify(execFile);
const PROGRAMS = ['prometheus', 'promtool'];

/** The Prometheus operator names the job after the component's Service. */
export const JOB = 'governance-policy-propagator-metrics';

export const readComponent = (file: string): string =>
  readFileSync(projectPath(`config/components/prometheus/${file}`), 'utf8');

const ruleSchema = z.looseObject({
  alert: z.string(),
  expr: z.string(),
  labels: z.record(z.string(), z.string()),
});
/** A PrometheusRule's `spec` is a rule file. */
export const RULE_FILE = z
  .object({ spec: z.object({ groups: z.array(z.looseObject({ rules: z.array(ruleSchema) })) }) })
  .parse(parse(readComponent('alerts.yaml'))).spec;
export const RULES = RULE_FILE.groups.flatMap(({ rules }) => rules);

/** Unpacks Debian's packages without installing them, which needs no root and starts no service. */
async function unpackFromApt(prefix: string): Promise<void> {
  const unpacked = join(prefix, 'packages');
  for (const folder of [unpacked, join(prefix, 'bin')]) mkdirSync(folder, { recursive: true });
  for (const program of PROGRAMS) {
    // Older releases have promtool in the package prometheus, and newer ones in a package of its own.
    if (!findExecutable(program, [join(unpacked, 'usr/bin')])) {
      await run('apt-get', ['download', program], { cwd: unpacked });
      for (const file of readdirSync(unpacked).filter((name) => name.startsWith(`${program}_`)))
        await run('dpkg-deb', ['--extract', file, '.'], { cwd: unpacked });
    }
    renameSync(join(unpacked, 'usr/bin', program), join(prefix, 'bin', program));
  }
  rmSync(unpacked, { recursive: true });
}

/** Looks on the PATH and in the cache, and otherwise fills the cache with apt. conda-forge has no promtool. */
export async function findPrometheus(): Promise<{ prometheus: string; promtool: string }> {
  const entry = { path: join(cacheFolder(process.env), 'prometheus'), programs: PROGRAMS };
  const folders = [...pathFolders(process.env), join(entry.path, 'bin')];
  const find = () => PROGRAMS.map((program) => findExecutable(program, folders));
  const failure = find().includes(undefined)
    ? await fillCacheEntry(entry, unpackFromApt).catch(messageOf)
    : undefined;
  const [prometheus, promtool] = find();
  if (prometheus && promtool) return { prometheus, promtool };
  throw new Error(
    `Put prometheus and promtool on the PATH, or on Debian or Ubuntu run "apt-get update". Fetching them failed: ${failure}`,
  );
}

const answerSchema = z.object({
  data: z.object({
    result: z.array(
      z.object({ metric: z.record(z.string(), z.string()), value: z.tuple([z.number(), z.string()]) }),
    ),
  }),
});

/** Runs a real Prometheus on loopback that scrapes one address every second, and evaluates the alerts as often. */
export async function startPrometheus(target: {
  readonly address: string;
  readonly honorLabels: boolean;
  readonly labels: Readonly<Record<string, string>>;
}) {
  const { prometheus } = await findPrometheus();
  const folder = new ScratchFolder();
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: [folder.write('rules.json', JSON.stringify(RULE_FILE))],
    scrape_configs: [
      {
        job_name: JOB,
        honor_labels: target.honorLabels,
        static_configs: [{ targets: [target.address], labels: target.labels }],
      },
    ],
  };
  const { child, address } = await launchUntilReady('Prometheus', async () => {
    const listening = `${LOOPBACK}:${await freePort()}`;
    const flags = toFlags({
      'config.file': folder.write('config.json', JSON.stringify(config)),
      'storage.tsdb.path': join(folder.path, 'data'),
      'web.listen-address': listening,
    });
    return {
      address: listening,
      child: launch(prometheus, flags),
      isReady: () => answersOk(`http://${listening}/-/ready`),
    };
  });
  return {
    /** Rejects if Prometheus refuses the expression. */
    query: async (query: string) => {
      const response = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`);
      if (!response.ok) throw new Error(`${query}: ${await response.text()}`);
      const { result } = answerSchema.parse(await response.json()).data;
      return result.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
    },
    stop: async () => {
      await child.stop();
      folder.remove();
    },
  };
}
