import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { projectPath } from '../../src/api/project-path.js';
import { launchUntilReady } from '../../src/sandbox/launch-until-ready.js';
import { launch, toFlags } from '../../src/sandbox/launch.js';
import { answersOk, freePort, LOOPBACK } from '../../src/sandbox/loopback.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { findDebianPrograms } from './debian-programs.js';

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

/** conda-forge has no promtool. Older Debian releases have it in the package prometheus, and newer ones apart. */
export async function findPrometheus(): Promise<{ prometheus: string; promtool: string }> {
  const pathOf = await findDebianPrograms('prometheus', ['prometheus', 'promtool']);
  return { prometheus: pathOf('prometheus'), promtool: pathOf('promtool') };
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
