import { expect, it } from 'vitest';
import { systemClock } from '../../../src/runtime/clock.js';
import { createLogger } from '../../../src/runtime/logger.js';
import { Metrics } from '../../../src/runtime/metrics/metrics.js';
import type { Report } from '../../../src/standalone/providers/provider.js';
import { MAX_KINDS, resultOf, SyncerMetrics } from '../../../src/standalone/syncer/metrics.js';

const report = (compliance: Report['compliance']): Report => ({ compliance, message: '' });

function setUp() {
  const metrics = new Metrics();
  const runtime = { metrics, clock: systemClock, log: createLogger({ level: 'silent', encoder: 'json' }) };
  const provider = {
    handles: (_: string, kind: string) => kind.startsWith('Handled'),
    evaluate: () => Promise.resolve({ reports: [] }),
  };
  return { metrics, of: (cluster: string) => new SyncerMetrics({ runtime, cluster, providers: [provider] }) };
}

it.each([
  ['a repair', { reports: [report('NonCompliant'), report('Compliant')] }, 'compliant'],
  ['a violation', { reports: [report('NonCompliant')] }, 'noncompliant'],
  ['no verdict yet', { reports: [] }, 'pending'],
  ['an error in the template', { reports: [report('NonCompliant')], inconclusive: true }, 'inconclusive'],
])('classifies %s', (_, verdict, result) => {
  expect(resultOf(verdict)).toBe(result);
});

it("keeps a tenant's own kinds out of the labels, and bounds those of a provider", async () => {
  const { metrics, of } = setUp();
  const east = of('east');
  east.countEvaluation({ apiVersion: 'v1', kind: 'TypedByATenant' }, 'compliant', 1);
  for (let index = 0; index < 100; index++)
    east.countEvaluation({ apiVersion: 'v1', kind: `Handled${index}` }, 'compliant', 1);
  const text = await metrics.text();
  expect(text).not.toContain('TypedByATenant');
  expect(new Set(text.match(/kind="\w+"/g)).size).toBe(MAX_KINDS);
});

it('removes the series of a stopped syncer, and no others', async () => {
  const { metrics, of } = setUp();
  const syncers = [of('east'), of('west')];
  for (const syncer of syncers) syncer.countEvaluation({ apiVersion: 'v1', kind: 'Handled' }, 'error', 250);
  syncers[0]?.stop();
  const text = await metrics.text();
  expect(text).not.toContain('east');
  expect(text).toContain(
    'policy_propagator_evaluations_total{cluster="west",kind="Handled",result="error"} 1\n',
  );
  expect(text).toContain('policy_propagator_evaluation_duration_seconds_sum{kind="Handled"} 0.5\n');
});
