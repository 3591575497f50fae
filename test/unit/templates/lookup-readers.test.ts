import { expect, it } from 'vitest';
import { SECRETS } from '../../../src/api/resources.js';
import { Lookup } from '../../../src/templates/resolvers/lookup.js';

it('tells the readers of a change in the order in which the server lists their replicas', () => {
  const lookup = new Lookup('key', { apiVersion: 'v1', kind: 'Secret' }, SECRETS);
  for (const cluster of ['eu-2', 'eu', 'eu-10']) lookup.readers.add('data/password', `${cluster}/ns.policy`);
  lookup.readers.add('labels', 'eu-1/ns.policy');
  expect(lookup.affectedReaders()).toEqual(
    ['eu-1', 'eu-10', 'eu-2', 'eu'].map((cluster) => `${cluster}/ns.policy`),
  );
});
