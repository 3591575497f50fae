import { expect, test } from 'vitest';
import { matchesLabels, parseLabelSelector } from '../../../src/api/label-selector.js';

const labels = { env: 'prod', 'example.com/size': '5', blank: '', in: 'notin' };

test.each([
  ['', true],
  [' env = prod , example.com/size ', true],
  ['env==dev', false],
  ['env!=dev,absent!=x', true],
  ['env in (dev, prod)', true],
  ['env notin (prod)', false],
  ['!absent', true],
  ['!env', false],
  ['blank=,blank in (),blank in (a,)', true],
  ['absent=', false],
  ['example.com/size>4,example.com/size<6', true],
  ['env>1', false],
  ['in in (notin)', true],
  ['constructor', false],
])('%j matches: %s', (text, expected) => {
  expect(matchesLabels(parseLabelSelector(text), labels)).toBe(expected);
});

test.each([
  ['=a', "found '=', expected: !, identifier, or 'end of string'"],
  ['a,', "found '', expected: identifier after ','"],
  ['a b', "unable to parse requirement: found 'b', expected: in, notin, =, ==, !=, gt, lt"],
  ['!a=b', "found '=', expected: ',' or 'end of string'"],
  ['a in b', "found 'b' expected: '('"],
  ['a in (b', "found '', expected: ',' or ')'"],
  ['a===b', "found '=', expected: identifier"],
  ['a>b', 'the value must be an integer'],
  ['-a', 'name part must consist of'],
  ['A/b', 'prefix part'],
  ['a=b/c', 'a valid label must be'],
  [`a=${'x'.repeat(64)}`, 'no more than 63 characters'],
])('%j is refused', (text, message) => {
  expect(() => parseLabelSelector(text)).toThrow(message);
});
