import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { NAMESPACES } from '../../../../src/api/resources.js';
import { ANNOTATIONS } from '../../../../src/api/well-known.js';
import { lint } from '../../../../src/inspect/lint/lint.js';
import { manifest, policy, policySet } from '../../../support/objects.js';
import { rollout } from '../../../support/rollout.js';
import { textOf } from '../preview/command.js';

const requiring = (value = 'true') => ({ annotations: { [ANNOTATIONS.requireRollout]: value } });
const ofSet = rollout('s', { targetRef: { kind: 'PolicySet', name: 's' } });

test.each([
  ['a bare policy', [rollout('p'), policy('p')], ['rollout-not-required']],
  ['a policy that says no', [rollout('p'), policy('p', {}, requiring('false'))], ['rollout-not-required']],
  ['an annotated policy', [rollout('p'), policy('p', {}, requiring())], []],
  [
    'a member of an annotated set',
    [rollout('p'), policy('p'), policySet('s', ['p'], undefined, requiring())],
    [],
  ],
  ['an annotated namespace', [rollout('p'), policy('p'), manifest(NAMESPACES, 'team', {}, requiring())], []],
  ['a bare set', [ofSet, policy('p'), policySet('s', ['p'])], ['rollout-not-required']],
  ['an annotated set', [ofSet, policy('p'), policySet('s', ['p'], undefined, requiring())], []],
  ['a target that is elsewhere', [rollout('p')], ['dangling-reference']],
])('a rollout of %s', async (_, manifests, rules) => {
  const { findings } = await lint(['-'], { stdin: Readable.from([textOf(manifests)]), namespace: 'team' });
  const own = findings.filter(({ message }) => message.includes(ANNOTATIONS.requireRollout));
  expect(own.map(({ rule, severity }) => `${severity} ${rule}`)).toEqual(
    rules.map((rule) => `warning ${rule}`),
  );
});
