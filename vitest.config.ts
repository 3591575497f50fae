import { defineConfig } from 'vitest/config';

const withServers = {
  globalSetup: ['test/support/global-setup.ts'],
  // The Go servers trade memory for CPU, which is what limits the run.
  env: { GOGC: '400' },
  testTimeout: 90_000,
  hookTimeout: 120_000,
};

export default defineConfig({
  test: {
    // End-to-end files spend much of their time waiting for servers.
    maxWorkers: 3,
    // Without isolation, a worker keeps its modules and its shared servers from one file to the next.
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], isolate: false, testTimeout: 30_000 } },
      { test: { name: 'e2e', include: ['test/e2e/**/*.test.ts'], isolate: false, ...withServers } },
      { test: { name: 'slow', include: ['test/slow/**/*.test.ts'], ...withServers } },
    ],
  },
});
