import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { expect, it, onTestFinished, vi } from 'vitest';
import { launchUntilReady } from '../../../src/sandbox/launch-until-ready.js';
import { launch } from '../../../src/sandbox/launch.js';
import { freePort } from '../../../src/sandbox/loopback.js';

function attemptWith(script: string) {
  const child = launch(process.execPath, ['-e', script]);
  onTestFinished(async () => void (await child.stop()));
  return { child, isReady: async () => child.logs().startsWith('ready') };
}

const listeningOn = (port: number) =>
  attemptWith(`net.createServer().listen(${port}, '127.0.0.1', () => console.log('ready'))`);

async function takenPort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

it('tries again after losing the race for a port', async () => {
  const ports = [await takenPort()];
  const attempt = vi.fn(async () => listeningOn(ports.pop() ?? (await freePort())));

  const { child } = await launchUntilReady('server', attempt);
  expect(child.isRunning()).toBe(true);
  expect(attempt).toHaveBeenCalledTimes(2);
});

it('gives up on a port that stays taken', async () => {
  const port = await takenPort();
  await expect(launchUntilReady('server', () => listeningOn(port))).rejects.toThrow(/EADDRINUSE/);
});

it('reports any other failure at once, with the output', async () => {
  const attempt = vi.fn(() => attemptWith('console.error("bad flag"); process.exitCode = 2'));
  await expect(launchUntilReady('server', attempt)).rejects.toThrow(
    /server exited while starting.*bad flag/s,
  );
  expect(attempt).toHaveBeenCalledTimes(1);
});

it('reports a program that does not exist', async () => {
  const attempt = () => ({ child: launch('/no/such/program', []), isReady: async () => false });
  await expect(launchUntilReady('server', attempt)).rejects.toThrow(/ENOENT/);
});

it('stops the server when the start is cancelled', async () => {
  const attempt = attemptWith('setInterval(() => {}, 1000)');
  const signal = AbortSignal.abort(new Error('cancelled'));
  await expect(launchUntilReady('server', () => attempt, signal)).rejects.toThrow('cancelled');
  expect(attempt.child.isRunning()).toBe(false);
});
