import { describe, expect, test } from 'vitest';
// The command loads these late, which would count against the first test's time.
import '../../../../src/cli/test/load.js';
import '../../../../src/cli/test/test.js';
import {
  after,
  ALTERED_BY_DEFAULTS,
  API,
  configMap,
  configuration,
  deployment,
  folderOf,
  folderWith,
  must,
  object,
  PASSWORD,
  policyOf,
  secret,
  site,
  SITUATIONS,
  WEB,
  type Situation,
} from '../../../support/policy-test.js';
import { command } from '../preview/command.js';

const run = (situation: Situation, ...flags: string[]) =>
  command('test', folderOf({ case: situation }), ...flags);
const APP = site([must('have', configMap('app', { region: 'eu' }))]);
const COMPLIANT = { compliance: 'Compliant' };

test.each(Object.entries(SITUATIONS))('%s', async (_, situation) => {
  expect(await run(situation)).toMatchObject({ status: 0, out: expect.stringContaining('1 passed') });
});

test('the examples pass', async () => {
  expect(await command('test', 'examples')).toMatchObject({
    status: 0,
    out: expect.stringContaining('3 passed'),
    err: '',
  });
});

test('takes a policy that nothing binds as placed, and reads paths from the test', async () => {
  const folder = folderWith({
    'policy.yaml': [APP],
    'member.yaml': [configMap('app', { region: 'eu' })],
    'test.yaml': `apiVersion: policy-propagator.io/v1alpha1
kind: PolicyTest
metadata: {name: site}
spec:
  files: [policy.yaml]
  cases:
    - name: settings are in place
      cluster: {name: oslo, labels: {region: eu}}
      objects: [member.yaml]
      expect: [{policy: site, compliance: Compliant}]
`,
  });
  expect(await command('test', `${folder}/test.yaml`)).toEqual({
    status: 0,
    out: `PASS site: settings are in place
  note: team/site: nothing in the files binds it, so it is taken as placed
1 case: 1 passed, 0 failed
`,
    err: '',
  });
});

describe('a failure', () => {
  const objects = [configMap('app', { region: 'us', other: 'x' })];
  const enforced = (afterEnforcing: object) => ({ afterEnforcing });

  test.each([
    [
      COMPLIANT,
      /test\.yaml:\d+: team\/site: expected Compliant, but it is NonCompliant\n.*not as specified[^]*- {2}region: us\n.*\+ {2}region: eu/,
    ],
    [{ message: 'is fine' }, /no message contains "is fine"\n.*not as specified/],
    [enforced({ compliance: 'Pending' }), /after enforcing, expected Pending, but it is Compliant/],
    [
      enforced({ present: [configMap('app', { region: 'ap' })] }),
      /web\/app differs[^]*- {2}region: ap\n.*\+ {2}region: eu/,
    ],
    [enforced({ present: [configMap('app', { other: null })] }), /\+ {2}other: x/],
    [enforced({ present: [configMap('none')] }), /ConfigMap web\/none is missing/],
    [enforced({ absent: [configMap('app')] }), /ConfigMap web\/app is still there/],
    [enforced({ absent: [object('v1', 'Configmap', 'app', 'web')] }), /does not serve Configmap/],
    [{ placed: true }, /nothing in the files binds it/],
    [{ placed: false }, /nothing in the files binds it/],
  ])('of %j says what differs', async (expectation, text) => {
    const { status, out } = await run({ hub: [APP], objects, expect: [expectation] });
    expect(out).toMatch(text);
    expect(out).toMatch(/^FAIL site: case\n[^]*1 case: 0 passed, 1 failed\n$/);
    expect(status).toBe(1);
  });

  test("shows the provider's diff where enforcing would change nothing", async () => {
    const withReplicas = (replicas: number) => deployment({}, { status: { replicas } });
    const { out } = await run({
      hub: [site([must('have', withReplicas(3))])],
      objects: [withReplicas(2)],
      expect: [COMPLIANT],
    });
    expect(out).toMatch(/- {2}replicas: 2\n.*\+ {2}replicas: 3/);
  });

  test('counts an item too many in a list', async () => {
    const present = [deployment({ args: ['a'] })];
    const { out } = await run({
      hub: [site([])],
      objects: [deployment({ args: ['a', 'b'] })],
      expect: [enforced({ present })],
    });
    expect(out).toMatch(/\+ +- b\n/);
  });
});

describe('placement', () => {
  const bound = (region: string) => [
    APP,
    object('cluster.open-cluster-management.io/v1beta1', 'Placement', 'p', 'team', {
      spec: { predicates: [{ requiredClusterSelector: { labelSelector: { matchLabels: { region } } } }] },
    }),
    object(API, 'PlacementBinding', 'b', 'team', {
      placementRef: { apiGroup: 'cluster.open-cluster-management.io', kind: 'Placement', name: 'p' },
      subjects: [{ apiGroup: 'policy.open-cluster-management.io', kind: 'Policy', name: 'site' }],
    }),
  ];

  test.each([
    ['selected', bound('eu'), { placed: true }, /^PASS/],
    ['not selected', bound('us'), { placed: false }, /^PASS/],
    ['disabled', [site([], { disabled: true })], { placed: false }, /^PASS/],
    ['selected against expectation', bound('eu'), { placed: false }, /^FAIL[^]*not to be placed, but it is/],
    ['not selected, with a verdict expected', bound('us'), COMPLIANT, /^FAIL[^]*do not select the cluster/],
  ])('%s', async (_, hub, expectation, text) => {
    expect((await run({ hub, expect: [expectation] })).out).toMatch(text);
  });
});

describe("a kind that only a member's controller evaluates", () => {
  const mixed = policyOf('site', [
    object(`${API}beta1`, 'OperatorPolicy', 'operator', undefined, { spec: {} }),
    configuration('settings', [must('have', WEB)]),
  ]);
  const hub = [mixed, policyOf('later', [configuration('later', [])], after('site'))];

  test.each([
    COMPLIANT,
    { compliance: 'NonCompliant' },
    { afterEnforcing: { present: [WEB] } },
    { policy: 'later', compliance: 'Pending' },
    { template: 'mistyped', compliance: 'NonCompliant' },
  ])('leaves %j undecided', async (expectation) => {
    const { status, out } = await run({ hub, expect: [expectation] });
    expect(out).toMatch(
      /^UNDECIDED[^]*(?:has no verdict|no such template)[^]*0 passed, 0 failed, 1 undecided/,
    );
    expect(status).toBe(1);
  });

  test('does not keep the other templates from being checked', async () => {
    expect((await run({ hub, expect: [{ template: 'settings', compliance: 'NonCompliant' }] })).status).toBe(
      0,
    );
  });
});

test.each([
  [ALTERED_BY_DEFAULTS, /defaults or validation for Deployment could alter the verdict: check with --server/],
  [
    {
      hub: [site([must('nothave', object('rbac.authorization.k8s.io/v1', 'ClusterRole', 'view'))])],
      expect: [COMPLIANT],
    },
    /objects of its own of the kind ClusterRole/,
  ],
  [SITUATIONS["an earlier case's kind is not served"], /does not serve Widget \(example.com\/v1\)/],
])('says where a real member could differ (%#)', async (situation, note) => {
  expect(await run(situation)).toMatchObject({ status: 0, out: expect.stringMatching(note) });
});

test('says nothing of defaults where they cannot alter the verdict', async () => {
  expect((await run(SITUATIONS['a given status is kept'])).out).toMatch(/^PASS(?![^]*--server)/);
});

test.each(['text', 'junit'])(
  'masks Secret values in %s, also where a template has transformed them',
  async (format) => {
    const data = {
      plain: 'visible',
      copied: '{{hub fromSecret "" "db" "password" hub}}',
      hub: '{{hub (lookup "v1" "Secret" "team" "db").data.password | base64dec | upper hub}}',
      member: '{{ fromSecret "web" "local" "token" | base64dec | upper }}',
    };
    const { status, out, err } = await run(
      {
        hub: [
          secret('db', { password: PASSWORD }, 'team'),
          site([
            must('have', configMap('app', data)),
            must('have', secret('local', { pin: 'typed-in-policy' })),
          ]),
        ],
        objects: [secret('local', { token: 'member-token', pin: '917' })],
        expect: [
          COMPLIANT,
          {
            afterEnforcing: {
              present: [
                configMap('app', { plain: 'a', copied: 'a', hub: 'a', member: 'a' }),
                secret('local', { pin: 'typed-in-test' }),
              ],
            },
          },
        ],
      },
      '-o',
      format,
    );
    expect(status).toBe(1);
    expect(out).toContain('plain: visible');
    expect(out).toContain('*** (differs)');
    for (const value of [PASSWORD, 'member-token', 'typed-in-policy', 'typed-in-test'])
      for (const form of [value, value.toUpperCase(), btoa(value)]) expect(out + err).not.toContain(form);
    expect(out).not.toContain(btoa('917'));
  },
);

test("writes JUnit, and keeps users' text as text there and on a terminal", async () => {
  const folder = folderOf({
    'a <b> & "c" \u001b[2J\uffff': { hub: [APP], expect: [{ message: ']]></failure>' }] },
    passes: { hub: [APP], expect: [{ compliance: 'NonCompliant' }] },
    undecided: { hub: [APP], expect: [{ template: 'none', ...COMPLIANT }] },
  });
  const { status, out } = await command('test', folder, '-o', 'junit');
  expect(status).toBe(1);
  expect(out).toMatch(/^<\?xml .*\n<testsuites .*tests="3" failures="1" errors="1"/);
  expect(out).toContain('name="a &lt;b&gt; &amp; &quot;c&quot; \\u001b[2J\\uffff"');
  expect(out.match(/<\/?(?:failure|error)/g)).toEqual(['<failure', '</failure', '<error', '</error']);
  expect((await command('test', folder)).out).toContain('FAIL site: a <b> & "c" \\u001b[2J');
});
