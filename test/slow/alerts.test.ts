import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { launch } from '../../src/sandbox/launch.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { findPrometheus, JOB, RULE_FILE, RULES } from '../support/prometheus.js';

type Labels = Readonly<Record<string, string>>;
/** A series without its job, and its values in promtool's notation, one a minute. */
type Series = Readonly<Record<string, string>>;

interface Case {
  readonly alert: string;
  readonly when: string;
  readonly series: Series;
  /** It must be silent at the first of these minutes, and fire at the second. */
  readonly minutes: readonly [number, number];
  readonly fires: readonly (Labels & { readonly summary: string })[];
}

const [ZERO, ONE, RISING] = ['0x90', '1x90', '0+1x90'];
const LATENCY = 'policy_propagator_propagation_latency_seconds_bucket';
const PHASE = 'policy_propagator_rollout_phase';
const EXPIRY = 'policy_propagator_exemption_expiry_timestamp_seconds';
/** The time in promtool starts at zero. */
const THREE_DAYS = 3 * 86_400;

/** No alert may fire for these. A case replaces those of the same text, and adds its others. */
const HEALTHY: Series = {
  'leader_election_master_status{name="shard-0",pod="a"}': ONE,
  'leader_election_master_status{name="shard-0",pod="standby"}': ZERO,
  'leader_election_master_status{name="shard-1",pod="b"}': ONE,
  'policy_propagator_shards{pod="a"}': '2x90',
  'policy_propagation_failure_total{name="recovered",namespace="team"}': '3x90',
  [`${LATENCY}{le="30"}`]: RISING,
  [`${LATENCY}{le="60"}`]: RISING,
  [`${LATENCY}{le="+Inf"}`]: RISING,
  'workqueue_longest_running_processor_seconds{name="syncer"}': '299x90',
  'policy_propagator_watch_failures_total{pod="a"}': '2x90',
  'policy_propagator_encryption_key_age_seconds{cluster="east"}': '87000x90',
  'policy_propagator_encryption_key_rotation_period_seconds{pod="a"}': '1000x90',
  'policy_propagator_history_database_configured{pod="a"}': ONE,
  'policy_propagator_history_database_up{pod="a"}': ONE,
  'policy_propagator_history_database_configured{pod="b"}': ZERO,
  'policy_propagator_history_database_up{pod="b"}': ZERO,
  'policy_propagator_history_database_writable{pod="a"}': ONE,
  'policy_propagator_history_database_writable{pod="b"}': ZERO,
  'policy_propagator_history_lost_events_total{reason="gap"}': ZERO,
  'policy_propagator_admission_policy_enforced{name="bind"}': ONE,
  'policy_propagator_evaluations_total{cluster="east",result="noncompliant"}': RISING,
  'policy_propagator_evaluations_total{cluster="east",result="error"}': ONE,
  [`${PHASE}{name="done",namespace="team",phase="Complete"}`]: ONE,
  [`${PHASE}{name="moving",namespace="team",phase="Progressing"}`]: ONE,
  [`${PHASE}{name="recovered",namespace="team",phase="Halted"}`]: '1 stale',
  [`${PHASE}{name="approved",namespace="team",phase="AwaitingApproval"}`]: '1x10 stale',
  'policy_propagator_rollout_held_removals{name="done",namespace="team"}': ZERO,
  'policy_governance_info{type="root",policy="kept",policy_namespace="team"}': ZERO,
  'policy_governance_info{type="root",policy="pending",policy_namespace="team"}': '-1x90',
  'policy_governance_info{type="root",policy="repaired",policy_namespace="team"}': '1x40 0 1x50',
  [`${EXPIRY}{name="distant",namespace="team",policy="p"}`]: `${2 * THREE_DAYS}x90`,
  [`${EXPIRY}{name="past",namespace="team",policy="p"}`]: '60x90',
  'policy_propagator_member_ready{cluster="east"}': ONE,
  'policy_propagator_maintenance_window_state{name="shops",state="Shut"}': ONE,
};

/** Two cases for a series about the object team/p: with its labels honoured, and with honorLabels overridden. */
function eitherWay(
  alert: string,
  [series, values]: readonly [string, string],
  minutes: Case['minutes'],
  fires: Case['fires'][number],
): Case[] {
  return Object.entries({
    'labels are honoured': 'namespace="team"',
    'honorLabels is overridden': 'namespace="operator",exported_namespace="team"',
  }).map(([when, labels]) => ({
    alert,
    when,
    series: { [series.replace('{', `{${labels},name="p",`)]: values },
    minutes,
    fires: [{ namespace: 'team', policy_namespace: 'team', name: 'p', ...fires }],
  }));
}

const failing = (namespace: string) => ({
  namespace,
  policy_namespace: namespace,
  name: 'p',
  summary: `Policy ${namespace}/p cannot be written. See its Events.`,
});

const CASES: readonly Case[] = [
  {
    alert: 'PolicyPropagatorNoLeader',
    when: 'only standbys are left',
    series: {
      'leader_election_master_status{name="shard-0",pod="a"}': ZERO,
      'leader_election_master_status{name="shard-1",pod="b"}': ZERO,
    },
    minutes: [4, 5],
    fires: [{ summary: 'No operator leads, so policies and their compliance are not being updated.' }],
  },
  {
    alert: 'PolicyPropagatorShardWithoutLeader',
    when: 'one of two shards has none',
    series: { 'leader_election_master_status{name="shard-1",pod="b"}': ZERO },
    minutes: [4, 5],
    fires: [
      { summary: 'Some shard has no leader, so its policies and their compliance are not being updated.' },
    ],
  },
  {
    alert: 'PolicyPropagatorPropagationFailing',
    when: 'labels are honoured',
    series: { 'policy_propagation_failure_total{name="p",namespace="team"}': RISING },
    minutes: [15, 16],
    fires: [failing('team')],
  },
  {
    alert: 'PolicyPropagatorPropagationFailing',
    when: 'honorLabels is overridden',
    series: {
      'policy_propagation_failure_total{name="p",namespace="operator",exported_namespace="one"}': RISING,
      'policy_propagation_failure_total{name="p",namespace="operator",exported_namespace="two"}': RISING,
    },
    minutes: [15, 16],
    fires: [failing('one'), failing('two')],
  },
  {
    alert: 'PolicyPropagatorSlow',
    when: 'changes take between 30 and 60 seconds',
    series: { [`${LATENCY}{le="30"}`]: ZERO },
    minutes: [30, 31],
    fires: [{ summary: 'Changes take more than 30 seconds to reach their replicas.' }],
  },
  {
    alert: 'PolicyPropagatorWorkerStuck',
    when: 'a key stays in hand',
    series: { 'workqueue_longest_running_processor_seconds{name="syncer"}': '301+60x90' },
    minutes: [4, 5],
    fires: [
      {
        name: 'syncer',
        summary: 'One item of the queue syncer has been in hand for more than five minutes.',
      },
    ],
  },
  {
    alert: 'PolicyPropagatorWatchesFailing',
    when: 'failures go on',
    series: { 'policy_propagator_watch_failures_total{pod="a"}': RISING },
    minutes: [15, 16],
    fires: [{ pod: 'a', summary: 'a cannot follow the API server, and may act on old data.' }],
  },
  {
    alert: 'PolicyPropagatorKeyRotationOverdue',
    when: 'a key is over a day late',
    series: { 'policy_propagator_encryption_key_age_seconds{cluster="west"}': '87401x90' },
    minutes: [59, 60],
    fires: [{ cluster: 'west', summary: 'The key of west is more than a day past its rotation.' }],
  },
  {
    alert: 'PolicyPropagatorHistoryDatabaseDown',
    when: 'a configured database is away',
    series: { 'policy_propagator_history_database_up{pod="a"}': ZERO },
    minutes: [9, 10],
    fires: [{ job: JOB, pod: 'a', summary: 'a cannot reach the history database. Propagation goes on.' }],
  },
  {
    alert: 'PolicyPropagatorHistoryDatabaseReadOnly',
    when: 'the database takes no writes',
    series: { 'policy_propagator_history_database_writable{pod="a"}': ZERO },
    minutes: [9, 10],
    fires: [
      { job: JOB, pod: 'a', summary: 'a cannot write to the history database, so no events are stored.' },
    ],
  },
  {
    alert: 'PolicyPropagatorHistoryEventsLost',
    when: 'one event is lost',
    series: { 'policy_propagator_history_lost_events_total{reason="gap"}': '0x9 1x80' },
    minutes: [9, 10],
    fires: [{ reason: 'gap', summary: 'Compliance events were lost (gap). The log names the replicas.' }],
  },
  {
    alert: 'PolicyPropagatorAdmissionPolicyMissing',
    when: 'one is not enforced',
    series: { 'policy_propagator_admission_policy_enforced{name="join"}': ZERO },
    minutes: [4, 5],
    fires: [
      {
        name: 'join',
        summary: 'This standalone hub does not enforce the admission policy join. The log says why.',
      },
    ],
  },
  {
    alert: 'PolicyPropagatorEvaluationsFailing',
    when: 'errors go on',
    series: { 'policy_propagator_evaluations_total{cluster="west",result="error"}': RISING },
    minutes: [15, 16],
    fires: [{ cluster: 'west', summary: 'Templates on west cannot be evaluated. The log has the errors.' }],
  },
  ...eitherWay('PolicyPropagatorRolloutHalted', [`${PHASE}{phase="Halted"}`, ONE], [1, 2], {
    summary: 'Rollout team/p has halted. Its status names the clusters that failed.',
  }),
  ...eitherWay('PolicyPropagatorRolloutRolledBack', [`${PHASE}{phase="RolledBack"}`, ONE], [1, 2], {
    summary: 'Rollout team/p is rolled back, so clusters do not have what its policies say.',
  }),
  ...eitherWay('PolicyPropagatorApprovalWaiting', [`${PHASE}{phase="AwaitingApproval"}`, ONE], [14, 15], {
    summary: 'A wave of rollout team/p awaits approval.',
  }),
  ...eitherWay(
    'PolicyPropagatorRemovalWaiting',
    ['policy_propagator_rollout_held_removals{pod="a"}', '25x90'],
    [4, 5],
    {
      summary: 'Rollout team/p holds a removal from 25 of its clusters until it is approved.',
    },
  ),
  ...eitherWay(
    'PolicyPropagatorExemptionExpiring',
    [`${EXPIRY}{policy="base"}`, `${THREE_DAYS + 570}x90`],
    [14, 15],
    {
      policy: 'base',
      summary: 'Exemption team/p from policy base expires within three days.',
    },
  ),
  {
    alert: 'PolicyPropagatorLastingViolation',
    when: 'one lasts through a change of leader',
    series: {
      'policy_governance_info{type="root",policy="p",policy_namespace="team",namespace="operator",pod="a"}':
        '1x29 stale',
      'policy_governance_info{type="root",policy="p",policy_namespace="team",namespace="operator",pod="b"}':
        '_x30 1x60',
      'policy_governance_info{type="propagated",policy="p",policy_namespace="team",cluster_namespace="east"}':
        ONE,
    },
    minutes: [59, 60],
    fires: [
      {
        ...failing('team'),
        summary: 'Policy team/p has been violated for an hour. Its status names the clusters.',
      },
    ],
  },
  {
    alert: 'PolicyPropagatorMemberNotReady',
    when: 'one stays away',
    series: { 'policy_propagator_member_ready{cluster="west"}': ZERO },
    minutes: [9, 10],
    fires: [{ cluster: 'west', summary: 'Member west is not ready. Its SyncTarget says why.' }],
  },
  {
    alert: 'PolicyPropagatorMaintenanceWindowInvalid',
    when: 'one cannot be read',
    series: { 'policy_propagator_maintenance_window_state{name="plants",state="Invalid"}': ONE },
    minutes: [4, 5],
    fires: [
      {
        name: 'plants',
        summary: 'Maintenance window plants is invalid, and holds its clusters. Its status says why.',
      },
    ],
  },
];

let promtool: string;
beforeAll(async () => void ({ promtool } = await findPrometheus()));

/** Resolves to the output of `promtool test rules`, after its exit status. */
async function testRules(series: Series, checks: readonly object[]): Promise<string> {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  const input = Object.entries(series).map(([name, values]) => ({
    series: name.replace('{', `{job="${JOB}",`),
    values,
  }));
  const tests = {
    rule_files: [folder.write('rules.json', JSON.stringify(RULE_FILE))],
    evaluation_interval: '1m',
    tests: [{ interval: '1m', input_series: input, alert_rule_test: checks }],
  };
  const child = launch(promtool, ['test', 'rules', folder.write('tests.json', JSON.stringify(tests))]);
  return `${(await child.exit).code} ${child.logs()}`;
}

const PASSED = /^0 .*SUCCESS/s;
const at = (minute: number, alert: string, alerts: readonly object[] = []) => ({
  eval_time: `${minute}m`,
  alertname: alert,
  exp_alerts: alerts,
});

it('has a case for every alert', () => {
  expect(new Set(CASES.map(({ alert }) => alert))).toEqual(new Set(RULES.map(({ alert }) => alert)));
});

it('fires nothing for a healthy operator', async () => {
  const checks = RULES.map(({ alert }) => at(80, alert));
  expect(await testRules(HEALTHY, checks)).toMatch(PASSED);
});

it.each(CASES)('fires $alert when $when', async ({ alert, series, minutes: [silent, firing], fires }) => {
  const expected = fires.map(({ summary, ...labels }) => ({
    exp_labels: { ...RULES.find((rule) => rule.alert === alert)?.labels, ...labels },
    exp_annotations: { summary },
  }));
  const checks = [at(silent, alert), at(firing, alert, expected)];
  expect(await testRules({ ...HEALTHY, ...series }, checks)).toMatch(PASSED);
});
