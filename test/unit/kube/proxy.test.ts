import { expect, test } from 'vitest';
import { proxyFor } from '../../../src/kube/proxy.js';

const PROXY = 'http://proxy.example:3128';

test.each([
  ['172.30.0.1', '.cluster.local,172.30.0.0/16', true],
  ['172.31.0.1', '172.30.0.0/16', false],
  ['172.30.0.1', '172.30.0.1', true],
  ['172.30.0.1', '172.30.0.0/99,nonsense/8,,', false],
  ['172.30.0.1:6443', '172.30.0.1:6443', true],
  ['172.30.0.1', '172.30.0.1:6443', false],
  ['172.30.0.1', '0.1', false],
  ['[fd02::1]', 'fd02::/112', true],
  ['[fd02::1]', 'fd02::1', true],
  ['[fd02::1]', '[fd02::1]:443', true],
  ['[fd03::1]', 'fd02::/112,10.0.0.0/8', false],
  ['api.example.com', 'other.org, Example.COM', true],
  ['example.com', 'example.com', true],
  ['example.com', '.example.com', false],
  ['api.example.com', '*.example.com', true],
  ['badexample.com', 'example.com', false],
  ['api.example.com', '10.0.0.0/8', false],
  ['api.example.com', '*', true],
  ['localhost', '', true],
  ['127.0.0.2', '', true],
  ['[::1]', '', true],
])('%s with NO_PROXY=%s goes direct: %s', (host, NO_PROXY, isDirect) => {
  expect(proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: PROXY, NO_PROXY })).toBe(
    isDirect ? undefined : PROXY,
  );
});

test.each([
  [{ HTTPS_PROXY: 'proxy.example:3128' }, PROXY],
  [{ HTTPS_PROXY: '', https_proxy: PROXY }, PROXY],
  [{ https_proxy: PROXY, no_proxy: 'example' }, undefined],
  [{ HTTP_PROXY: PROXY }, undefined],
])('%j gives the proxy %s', (env, expected) => {
  expect(proxyFor(new URL('https://hub.example'), env)).toBe(expected);
});

test('a proxy that is no URL is named, and not quoted', () => {
  const choose = () => proxyFor(new URL('https://hub.example'), { HTTPS_PROXY: 'me:hunter2@proxy:port' });
  expect(choose).toThrow('HTTPS_PROXY is not a URL');
  expect(choose).not.toThrow('hunter2');
});
