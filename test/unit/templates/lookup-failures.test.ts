import { expect, test } from 'vitest';
import { ApiError } from '../../../src/kube/errors.js';
import { lookupErrorOf } from '../../../src/templates/resolvers/failures.js';

const QUERY = { apiVersion: 'v1', kind: 'Secret', namespace: 'policies', name: 'db', selector: '' };

test.each([
  [400, 'unsupported'],
  [403, 'refused'],
  [408, 'transient'],
  [409, 'transient'],
  [410, 'transient'],
  [429, 'transient'],
  [503, 'transient'],
])('a lookup that is answered with %i has failed as %s', (status, code) => {
  expect(lookupErrorOf(new ApiError(status, '', 'staged'), QUERY)).toMatchObject({ code });
});
