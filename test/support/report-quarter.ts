import { lists, type SeededEvent, type SeededHistory, type SeededPeriod } from './report-history.js';

export const QUARTER = { since: '2025-01-01', until: '2025-04-01' };
export const day = (count: number) => Date.parse(QUARTER.since) + Math.round(count * 86_400) * 1000;

const nist = (category: string, ...controls: string[]) => lists(['NIST SP 800-53'], [category], controls);
const cis = (category: string, ...controls: string[]) => lists(['CIS Kubernetes 1.9'], [category], controls);
const [ACCESS, AUDIT] = ['AC Access Control', 'AU Audit and Accountability'];
const [CONFIGURATION, PROTECTION] = [
  'CM Configuration Management',
  'SC System and Communications Protection',
];

const POLICIES = Object.entries({
  'security/rbac-baseline': nist(ACCESS, 'AC-3 Access Enforcement', 'AC-6 Least Privilege'),
  'security/limit-cluster-admin': nist(ACCESS, 'AC-6 Least Privilege'),
  'security/audit-logging': nist(AUDIT, 'AU-2 Event Logging'),
  'platform/log-forwarding': nist(AUDIT, 'AU-2 Event Logging', 'AU-9 Protection of Audit Information'),
  'platform/upgrade-channel': nist(CONFIGURATION, 'CM-2 Baseline Configuration'),
  'platform/image-registries': nist(CONFIGURATION, 'CM-7 Least Functionality'),
  'security/tls-profile': nist(PROTECTION, 'SC-8 Transmission Confidentiality'),
  'security/etcd-encryption': nist(PROTECTION, 'SC-28 Protection of Information at Rest'),
  'security/pod-security': cis('5.2 Pod Security', '5.2.2 Minimize privileged containers'),
  'security/run-as-user': cis('5.2 Pod Security', '5.2.7 Minimize root containers'),
  'network/default-deny': cis('5.3 Network Policies', '5.3.2 Every namespace has a network policy'),
  'platform/quotas': lists(),
});
const SITES = ['oslo', 'lima', 'osaka', 'dublin', 'austin', 'lagos', 'madrid'];
const clusterAt = (index: number) =>
  `${['prod', 'stage', 'edge'][index % 3]}-${SITES[index % SITES.length]}-${String(index + 1).padStart(3, '0')}`;

function events(): SeededEvent[] {
  let seed = 7;
  const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  return POLICIES.flatMap(([policy, classification]) =>
    Array.from({ length: 40 }, (_, index) => {
      const template = policy.slice(policy.indexOf('/') + 1);
      const event = (compliance: string, at: number): SeededEvent => ({
        cluster: clusterAt(index),
        policy,
        template,
        compliance,
        time: day(at),
        lists: classification,
        message: `configmaps [${template}] found but not as specified in namespace kube-system`,
      });
      const spell = (compliance: string, start: number, days: number) => [
        event('Compliant', -20),
        event(compliance, start),
        event('Compliant', start + days),
      ];
      if (template === 'audit-logging' && index % 4 === 0)
        return spell('NonCompliant', 40.4, 1 + 7 * random());
      if (template === 'upgrade-channel' && index % 5 === 1) return spell('Pending', 62, 2 + 4 * random());
      if (template === 'pod-security' && index === 5) return spell('NonCompliant', -6.3, 19);
      if (template === 'tls-profile' && index === 9) return spell('NonCompliant', 81.6, 0).slice(0, 2);
      if (template !== 'etcd-encryption' && random() < 0.06)
        return spell('NonCompliant', 88 * random(), 0.01 + 9 * random() ** 2);
      return [event('Compliant', -20)];
    }).flat(),
  );
}

function periods(): SeededPeriod[] {
  const override = (index: number, policy: string, name: string, start: number, details: object) =>
    ({ kind: 'Override', cluster: clusterAt(index), policy, name, start: day(start), details }) as const;
  const exempt = (reason: string, expiry: number) => ({
    effect: 'Exempt',
    reason,
    expiresAt: new Date(day(expiry)).toISOString(),
  });
  const disks = exempt('RISK-214: these sites have no TPM until their hardware is replaced.', 120);
  const move = exempt('CHG-5521: the cluster is rebuilt in the new data centre.', 34);
  const mirror = { effect: 'Patch', reason: 'This site pulls from its own mirror.', expiresAt: null };
  return [
    { kind: 'Recording', name: 'first', start: day(-30), end: day(54.2) },
    { kind: 'Recording', name: 'second', start: day(54.55), end: Date.now() },
    { kind: 'Unreachable', cluster: clusterAt(2), start: day(17.3), end: day(25.1) },
    { kind: 'Unreachable', cluster: clusterAt(8), start: day(71.5), end: day(74.9) },
    { kind: 'Unreachable', cluster: clusterAt(29), start: day(71.5), end: day(73.2) },
    ...[2, 11, 14, 17].map((index) => override(index, 'security/etcd-encryption', 'edge-disks', 9.4, disks)),
    ...POLICIES.slice(0, 2).map(([policy]) => override(7, policy, 'rebuild', 22.5, move)),
    override(20, 'platform/image-registries', 'local-mirror', -12, mirror),
  ];
}

/** Forty clusters and twelve policies, with violations, outages, exemptions and a patch. It is always the same. */
export const quarterHistory = (): SeededHistory => ({ events: events(), periods: periods() });
