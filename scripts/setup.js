// Readies a checkout: installs the dependencies if they are missing or stale and, with --build, compiles.
// It runs before anything is installed, so it may import only Node's own modules.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const BUILD_STAMP = 'dist/.sources';

function fail(message) {
  console.error(message);
  process.exit(1);
}

function readIfPresent(path) {
  return existsSync(path) ? readFileSync(path, 'utf8') : undefined;
}

function npm(title, args) {
  console.error(`${title} ...`);
  const { status, error } = spawnSync('npm', args, { stdio: 'inherit', shell: process.platform === 'win32' });
  if (error) fail(`Could not run npm: ${error.message}`);
  if (status !== 0) fail(`"npm ${args.join(' ')}" failed; its output is above.`);
}

function requireSupportedNode() {
  const minimum = JSON.parse(readFileSync('package.json', 'utf8')).engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(minimum, 'en', { numeric: true }) < 0) {
    fail(`policy-propagator needs Node ${minimum} or later, and this is ${process.versions.node}.`);
  }
}

/** npm writes its record of node_modules last, so an interrupted installation has none. */
function dependenciesAreCurrent() {
  const record = readIfPresent('node_modules/.package-lock.json');
  if (record === undefined) return false;
  const installed = JSON.parse(record).packages;
  const wanted = JSON.parse(readFileSync('package-lock.json', 'utf8')).packages;
  delete wanted['']; // The project itself.
  return Object.entries(wanted).every(([path, { version, optional }]) =>
    // Optional packages are mostly binaries for other platforms.
    installed[path] ? installed[path].version === version && existsSync(path) : optional,
  );
}

/** Changes whenever an input of the build does. Even an incremental `tsc` takes seconds to find that out. */
function fingerprintOfSources() {
  const sources = readdirSync('src', { recursive: true }).map((file) => join('src', file));
  const hash = createHash('sha256');
  for (const path of [
    'package.json',
    'package-lock.json',
    'tsconfig.json',
    'scripts/bundle.js',
    'scripts/steady-spreads.js',
    ...sources.sort(),
  ]) {
    if (statSync(path).isFile()) hash.update(`\0${path}\0`).update(readFileSync(path));
  }
  return hash.digest('hex');
}

function buildIfStale() {
  const fingerprint = fingerprintOfSources();
  if (readIfPresent(BUILD_STAMP) === fingerprint) return;
  // A build that fails still overwrites files in dist.
  rmSync(BUILD_STAMP, { force: true });
  npm('Building', ['run', '--silent', 'build']);
  writeFileSync(BUILD_STAMP, fingerprint);
}

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
requireSupportedNode();
if (!dependenciesAreCurrent()) {
  npm('Installing dependencies', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund']);
}
if (process.argv.includes('--build')) buildIfStale();
