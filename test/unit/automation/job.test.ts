import { describe, expect, it } from 'vitest';
import type { PolicyAutomation } from '../../../src/api/automation.js';
import { valueAt, type JsonObject } from '../../../src/api/json.js';
import { buildJob, jobNameOf, type JobKind } from '../../../src/automation/job.js';
import { pastJobOf } from '../../../src/automation/past-jobs.js';
import { limitViolations, violationOf } from '../../../src/automation/violations.js';
import { automationWith } from './fixtures.js';

const GROUP = 'policy.open-cluster-management.io';
const placement = [{ policySet: 'z' }, {}, { policySet: 'y' }, { policySet: 'z' }];
const jobOf = (automation: PolicyAutomation, kind: JobKind = 'once'): JsonObject =>
  buildJob(
    { kind, automation, root: { namespace: 'ns', name: 'p', status: { placement } }, clusters: ['a'] },
    { hubCluster: 'hub.test', violations: null },
  );

describe('the job', () => {
  it("lays the six variables over the user's", () => {
    const extra_vars = { severity: 1, target_clusters: ['mine'] };
    const automation = automationWith({ automationDef: { name: 'n', secret: 's', jobTtl: 0, extra_vars } });
    expect(jobOf(automation)).toEqual({
      apiVersion: 'tower.ansible.com/v1alpha1',
      kind: 'AnsibleJob',
      metadata: {
        namespace: 'ns',
        name: expect.stringMatching(/^fix-it-once-[0-9a-f]{10}$/),
        generateName: 'fix-it-once-',
        labels: { [`${GROUP}/policyautomation-name`]: 'fix.it' },
        annotations: {
          [`${GROUP}/policyautomation-generation`]: '2',
          [`${GROUP}/policyautomation-resource-version`]: '7',
        },
        ownerReferences: [
          {
            apiVersion: `${GROUP}/v1beta1`,
            kind: 'PolicyAutomation',
            name: 'fix.it',
            uid: 'u1',
            controller: true,
            blockOwnerDeletion: true,
          },
        ],
      },
      spec: {
        job_template_name: 'n',
        tower_auth_secret: 's',
        job_ttl: 0,
        extra_vars: {
          severity: 1,
          policy_name: 'p',
          policy_namespace: 'ns',
          hub_cluster: 'hub.test',
          target_clusters: ['a'],
          policy_sets: ['z', 'y'],
          policy_violations: null,
        },
      },
    });
  });

  it('is kept for a day by default', () => {
    expect(valueAt(jobOf(automationWith()), 'spec', 'job_ttl')).toBe(86_400);
  });

  it.each<JobKind>(['once', 'everyevent', 'manual'])('of kind %s is found under the longest name', (kind) => {
    const automation = automationWith({}, { name: 'n'.repeat(253) });
    const job = jobOf(automation, kind);
    expect(valueAt(job, 'metadata', 'labels')).toBeUndefined();
    expect(valueAt(job, 'metadata', 'name')).toHaveLength(63);
    expect(pastJobOf(automation, job)).toMatchObject({ kind, generation: 2, version: 7n });
    expect(pastJobOf({ ...automation, uid: 'u2' }, job)).toBeUndefined();
  });

  it.each<[JobKind, JsonObject, boolean]>([
    ['once', { resourceVersion: '8' }, true],
    ['once', { generation: 4 }, false],
    ['once', { uid: 'u2' }, false],
    ['manual', { resourceVersion: '8' }, false],
    ['everyevent', { resourceVersion: '8' }, false],
  ])('of kind %s, after %o, keeps its name: %s', (kind, metadata, same) => {
    expect(jobNameOf(automationWith({}, metadata), kind) === jobNameOf(automationWith(), kind)).toBe(same);
  });
});

describe('a violation', () => {
  const said = (message: string): JsonObject => ({ lastTimestamp: '2030-01-01T00:00:00Z', message });
  const fine = { compliant: 'Compliant', history: [said('fine')] };
  const broken = { compliant: 'NonCompliant', history: [said('new'), said('old')] };

  it.each<[string, JsonObject[] | undefined, string, JsonObject[] | null]>([
    ['no details', undefined, '', null],
    ['an empty item', [{ templateMeta: { name: 't' } }], '', [{ compliant: '', history: null }]],
    ['a violating item', [fine, broken], 'new', [fine, broken]],
    ['no violating item', [{ ...fine, history: [{ ...said('fine'), eventName: 'e' }] }], 'fine', [fine]],
  ])('with %s', (_, given, violation_message, details) => {
    expect(violationOf({ status: { details: given } })).toEqual({
      compliant: '',
      violation_message,
      details,
    });
  });

  it.each([
    [0, ['b', 'c']],
    [1, ['b']],
  ])('under a limit of %i counts only clusters with a replica', (limit, kept) => {
    const found = new Map(['c', 'b'].map((cluster) => [cluster, {}]));
    expect(Object.keys(limitViolations(['a', 'b', 'c'], found, limit))).toEqual(kept);
  });
});
