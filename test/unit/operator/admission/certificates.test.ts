import type { X509Certificate } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import type { JsonObject } from '../../../../src/api/json.js';
import { withAuthorities } from '../../../../src/operator/admission/bundle-publisher.js';
import {
  issueSecretData,
  readCredential,
  type Credential,
} from '../../../../src/operator/admission/credential.js';
import { WEBHOOKS } from '../../../../src/operator/admission/names.js';
import { decideRenewal, switchTime } from '../../../../src/operator/admission/renewal.js';

const DAY = 86_400_000;
const START = Date.UTC(2030, 0, 1);
const hosts = ['hub.example', '127.0.0.1', '::1'];
const lifetimeMs = 90 * DAY;

const issue = (day: number, earlierAuthorities: X509Certificate[] = []): Promise<JsonObject> =>
  issueSecretData({ hosts, now: START + day * DAY, validForMs: lifetimeMs, earlierAuthorities });

function read(data: JsonObject): Credential {
  const credential = readCredential({ data });
  if (!credential) throw new Error('The Secret is unusable.');
  return credential;
}

const [firstData, secondData] = await Promise.all([issue(0), issue(60)]);
const [first, second] = [read(firstData), read(secondData)];
const third = read(await issue(120, [second.authority, first.authority]));

describe('the renewal decision', () => {
  it.each<[string, number, string[], object]>([
    ['keeps a new certificate', 0, hosts, { kind: 'keep', until: START + 60 * DAY }],
    ['keeps one with names to spare', 59, ['HUB.example'], { kind: 'keep' }],
    ['renews with a third left, and drops spare names', 60, ['a'], { reason: 'expiring', hosts: ['a'] }],
    ['renews an expired one', 91, hosts, { reason: 'expiring' }],
    ['replaces one from the future', -1, hosts, { reason: 'unusable' }],
    [
      'adds a name',
      1,
      ['a'],
      { reason: 'names', hosts: ['hub.example', '127.0.0.1', '0:0:0:0:0:0:0:1', 'a'] },
    ],
  ])('%s', (_, day, wanted, decision) => {
    expect(decideRenewal(first, { hosts: wanted, lifetimeMs }, START + day * DAY)).toMatchObject(decision);
  });

  it('switches once the authority has settled, or else just before the end', () => {
    expect(switchTime(first, START, lifetimeMs)).toBe(START + 30_000);
    expect(switchTime(first, undefined, lifetimeMs)).toBe(START + lifetimeMs - 30_000);
  });
});

describe('the Secret', () => {
  it.each(['tls.crt', 'tls.key', 'ca.crt'])('is unusable with a wrong %s', (field) => {
    for (const value of [undefined, 'bm9uc2Vuc2U=', secondData[field]])
      expect(readCredential({ data: { ...firstData, [field]: value } })).toBeUndefined();
  });

  it('names earlier authorities until they expire', () => {
    expect(third.authorities.map(String)).toEqual([third.authority, second.authority].map(String));
  });
});

describe('the bundle', () => {
  const entry = (name: string, ...trusted: Credential[]): JsonObject => ({
    name,
    clientConfig: { caBundle: btoa(trusted.map(({ authority }) => authority.toString()).join('')) },
  });
  const [policy, set] = [WEBHOOKS.policy.name, WEBHOOKS.policySet.name];
  const now = START + 120 * DAY;

  it('gains ours, keeps foreign authorities and entries, and loses expired authorities', () => {
    const webhooks = [entry(policy, first, second), entry(set), entry('other')];
    expect(withAuthorities({ webhooks }, [third.authority], now)).toEqual({
      webhooks: [entry(policy, second, third), entry(set, third), entry('other')],
    });
  });

  it('is not written if nothing is missing', () => {
    const webhooks = [entry(policy, third, second)];
    expect(withAuthorities({ webhooks }, [first.authority, third.authority], now)).toBeUndefined();
  });
});
