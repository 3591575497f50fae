import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Browser } from 'playwright-core';

/** It resolves to loopback, but is no secure context over plain HTTP, as a real host name is not. */
export const HOST_NAME = 'dashboard.test';

const NAMES = ['chromium', 'google-chrome', 'chromium-browser'];

export function findChromium({ CHROMIUM_PATH, PATH = '' }: NodeJS.ProcessEnv): string {
  const onPath = NAMES.flatMap((name) => PATH.split(delimiter).map((folder) => join(folder, name)));
  const found = (CHROMIUM_PATH ? [CHROMIUM_PATH] : onPath).find((path) => existsSync(path));
  if (found !== undefined) return found;
  const cause = CHROMIUM_PATH
    ? `CHROMIUM_PATH names ${CHROMIUM_PATH}, which does not exist`
    : 'None is on the PATH';
  throw new Error(
    `The dashboard's tests need Chromium. ${cause}. Install it (on Debian: apt-get install chromium), or set CHROMIUM_PATH to Chromium or Chrome.`,
  );
}

export function launchChromium(): Promise<Browser> {
  return chromium.launch({
    executablePath: findChromium(process.env),
    // Chromium's sandbox does not run as root, nor where user namespaces are off.
    chromiumSandbox: false,
    args: [
      '--disable-background-networking',
      '--disable-gpu',
      '--no-proxy-server',
      `--host-resolver-rules=MAP ${HOST_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
    ],
  });
}
