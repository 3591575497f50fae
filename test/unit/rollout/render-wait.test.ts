import { expect, test } from 'vitest';
import { RenderWait } from '../../../src/rollout/render-wait.js';

const ROOT = { namespace: 'policies', name: 'p' };

function waitFor(clusters: readonly string[]) {
  const [content, changes] = [{}, new Map()];
  const plan = { content, placement: { targets: new Map(clusters.map((name) => [name, {}])) } };
  const wait = new RenderWait({
    plans: { planOf: () => plan },
    state: { changeOf: (key) => changes.get(key) },
  });
  const render = (cluster: string, of = content) => changes.set(`${cluster}/policies.p`, { content: of });
  return { wait, render };
}

test('the rest after a pass lasts until the last missing render, in any order', () => {
  const { wait, render } = waitFor(['a', 'b', 'c']);
  render('a');
  render('b', { version: 'earlier' });
  expect(wait.notePass([ROOT], 0, 10)).toBe(true);
  expect(wait.waitMs(10)).toBe(290);
  render('c');
  expect(wait.waitMs(100)).toBe(200);
  render('b');
  expect(wait.waitMs(100)).toBe(0);
});

test('a render that never comes delays the next pass by two seconds at most', () => {
  const { wait } = waitFor(['a']);
  wait.notePass([ROOT], 0, 1000);
  expect([wait.waitMs(1000), wait.waitMs(3000)]).toEqual([2000, 0]);
});

test('a pass that lacked no render is left to the usual pacing', () => {
  const { wait, render } = waitFor(['a']);
  render('a');
  expect(wait.notePass([ROOT], 0, 10)).toBe(false);
  expect(wait.waitMs(10)).toBe(0);
});
