import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { decodeObject } from '../../src/api/json-codec.js';
import { stringAt } from '../../src/api/json.js';
import { projectPath } from '../../src/api/project-path.js';

const read = (path: string): string => readFileSync(projectPath(path), 'utf8');
const SOURCES = readdirSync(projectPath('src'), { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.ts'))
  .map((path) => read(`src/${path}`));
const HISTORY_PREFIX = 'policy_propagator_history_';

function isDeclared(series: string): boolean {
  const name = series.replace(/_bucket$/, '');
  const parts = name.startsWith(HISTORY_PREFIX)
    ? [HISTORY_PREFIX, `'${name.slice(HISTORY_PREFIX.length)}'`]
    : [`'${name}'`];
  return SOURCES.some((source) => parts.every((part) => source.includes(part)));
}

describe.each(['alerts.yaml', 'dashboard.json'])('%s', (file) => {
  const text = read(`config/components/prometheus/${file}`);

  it('names only metrics that the operator has', () => {
    const names = text.match(/\b[a-z]+(_[a-z]+){2,}\b|\w+(?=\{job=)/g) ?? [];
    expect(names.length).toBeGreaterThan(5);
    expect(names.filter((name) => !isDeclared(name))).toEqual([]);
  });

  it("selects the job that is named after the component's Service", () => {
    const jobs = new Set(text.match(/(?<=job=\\?")[\w-]+/g));
    const service = /^ {2}name: (.+)$/m.exec(read('config/components/prometheus/service-monitor.yaml'));
    expect([...jobs]).toEqual([service?.[1]]);
  });
});

it("tags the Deployment's image with the package's version", () => {
  const version = stringAt(decodeObject(read('package.json')), 'version') ?? '';
  expect(read('config/default/deployment.yaml')).toContain(`image: policy-propagator:${version}\n`);
});

it('lets the leader read the Lease of any earlier shard, without the shards component', () => {
  expect(read('config/default/rbac.yaml')).toMatch(/resources: \[leases\]\n +verbs: \[[^\]]*\bget\b/);
});
