import { existsSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { cacheFolder, fillCacheEntry } from '../../../src/sandbox/tools/cache.js';
import { temporaryFolder, writePrograms } from './fixtures.js';

it.each([
  ['linux', { HOME: '/h' }, '/h/.cache'],
  ['darwin', { HOME: '/h' }, '/h/Library/Caches'],
  ['darwin', { HOME: '/h', XDG_CACHE_HOME: '/x' }, '/x'],
  ['linux', { HOME: '/h', XDG_CACHE_HOME: 'relative' }, '/h/.cache'],
] as const)('the cache on %s with %o is under %s', (platform, env, parent) => {
  expect(cacheFolder(env, platform)).toBe(`${parent}/policy-propagator`);
});

describe('a cache entry', () => {
  const newEntry = () => ({ path: join(temporaryFolder(), 'tools'), programs: ['tool'] });
  const installing = (content: string) => async (prefix: string) => {
    writePrograms(join(prefix, 'bin'), ['tool'], content);
  };
  const contentOf = ({ path }: { path: string }) => readFileSync(join(path, 'bin/tool'), 'utf8');

  it('stays invisible during an installation, and leaves nothing if that fails', async () => {
    const entry = newEntry();
    const filling = fillCacheEntry(entry, async (prefix) => {
      await installing('half')(prefix);
      throw new Error(`interrupted; visible: ${existsSync(entry.path)}`);
    });
    await expect(filling).rejects.toThrow('interrupted; visible: false');
    expect(readdirSync(dirname(entry.path))).toEqual([]);
  });

  it('refuses an installation that lacks a program', async () => {
    const entry = { ...newEntry(), programs: ['tool', 'other'] };
    await expect(fillCacheEntry(entry, installing(''))).rejects.toThrow('lacks other');
  });

  it('keeps the first of two concurrent installations to finish', async () => {
    const entry = newEntry();
    await fillCacheEntry(entry, async (prefix) => {
      await installing('slow')(prefix);
      await fillCacheEntry(entry, installing('fast'));
    });
    expect(contentOf(entry)).toBe('fast');
    expect(readdirSync(dirname(entry.path))).toHaveLength(2);
  });

  it('is replaced once damaged', async () => {
    const entry = newEntry();
    await fillCacheEntry(entry, installing('old'));
    rmSync(realpathSync(entry.path), { recursive: true });
    await fillCacheEntry(entry, installing('new'));
    expect(contentOf(entry)).toBe('new');
  });
});
